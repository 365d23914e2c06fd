#include "report/picture/trace_picture.h"

#include <math.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_json.h"
#include "explain/render/explanation_text.h"
#include "report/picture/page.h"
#include "report/picture/painter.h"
#include "report/picture/svg.h"
#include "report/views.h"

/*
 * The budget for each graph, as folded text. A page stores each distinct stack only once, so it
 * takes a small part of this, and it has two graphs that can grow: the brief and the full chains.
 */
#define PICTURE_BUDGET_BYTES ((uint64_t)16 << 20)

enum {
	GROUP_BUSY = 1,
	GROUP_IDLE,
};

struct drawing {
	struct picture *picture;
	const struct trace *trace;
	const struct picture_options *options;
	const struct idle *idle;
	/* By role, the time of the lines in the graph that the user sees first. */
	double busy_ns[BOX_ROLE_COUNT], idle_ns[BOX_ROLE_COUNT];
};

static uint32_t group_of(void *context, uint32_t thread, const struct span *span)
{
	const struct drawing *drawing = context;
	return idle_has_span(drawing->idle, thread, span) ? GROUP_IDLE : GROUP_BUSY;
}

/* One graph's chains. Building them only reads the drawing, so any thread can do it. */
struct graph {
	struct drawing *drawing;
	enum view view;
	bool brief;
	struct chains *chains; /* NULL until they are built */
};

static void *build_graph(void *argument)
{
	struct graph *graph = argument;
	struct chain_options options = graph->drawing->options->chain;
	options.view = graph->view;
	options.brief = graph->brief;
	options.budget_bytes = options.budget_bytes ?: PICTURE_BUDGET_BYTES;
	options.may_drop_lent_stacks = true;
	options.group_of = group_of;
	options.context = graph->drawing;
	graph->chains = graph->chains ?: chains_build(graph->drawing->trace, &options);
	return NULL;
}

/* Frees the graph's chains. */
static struct box_lines paint_graph(struct graph *graph, struct boxes *boxes)
{
	build_graph(graph);
	struct drawing *drawing = graph->drawing;
	const struct chain_options *chosen = &drawing->options->chain;
	struct chains *chains = graph->chains;
	enum view view = graph->view;
	struct box_lines lines = { 0 };
	paint_chains(&lines.busy, boxes, chains, view == VIEW_REQUEST ? 0 : GROUP_BUSY,
		     view_infos[view].stack_role);
	paint_chains(&lines.idle, boxes, chains, GROUP_IDLE, view_infos[view].stack_role);
	chains_destroy(chains);

	/* A page makes its wall view from two others. */
	bool is_part_of_wall =
		chosen->view == VIEW_WALL && (view == VIEW_CHAIN || view == VIEW_CPU);
	if (graph->brief == chosen->brief && (view == chosen->view || is_part_of_wall)) {
		boxes_sum_roles(boxes, &lines.busy, drawing->busy_ns);
		boxes_sum_roles(boxes, &lines.idle, drawing->idle_ns);
	}
	return lines;
}

/* The note gives the same share as the picture, so it leaves out idle lines if that does. */
static void sum_up(struct drawing *drawing)
{
	/* Every line starts with its thread, so the time of that role is the whole. */
	double total_ns = drawing->busy_ns[BOX_THREAD],
	       shortened_ns = drawing->busy_ns[BOX_MORE_WAITS];
	if (box_lines_show_idle(drawing->options->explain.keep_idle, total_ns)) {
		total_ns += drawing->idle_ns[BOX_THREAD];
		shortened_ns += drawing->idle_ns[BOX_MORE_WAITS];
	}
	drawing->picture->has_lines = total_ns > 0;
	drawing->picture->budget_note = chains_budget_note(
		&(struct chains){ .total_ns = (uint64_t)fmin(total_ns, 0x1p63),
				  .shortened_ns = (uint64_t)fmin(shortened_ns, 0x1p63) });
}

/* Returns "postgres (pid 812)", or else the command's name or the file's. The caller frees it. */
static char *title_of(const struct trace *trace)
{
	uint64_t pid;
	if (text_starts_with(trace->target, "pid ") &&
	    text_to_u64(trace->target + strlen("pid "), &pid))
		vec_foreach (thread, &trace->threads)
			if (thread->tid == pid && thread->name)
				return xasprintf("%s (%s)", trace->names.items[thread->name].text,
						 trace->target);
	return xstrdup(*trace->target ? trace->target : basename(trace->input_name));
}

/* A picture is passed on without the warnings on standard error, so it tells of losses itself. */
static char *losses_of(const struct trace *trace)
{
	if (!trace->lost_events && !trace->lost_stacks)
		return xstrdup("");
	return xasprintf(" (lost: %s events, %s stacks)", text_count(trace->lost_events).text,
			 text_count(trace->lost_stacks).text);
}

static void draw_svg(struct drawing *drawing)
{
	const struct trace *trace = drawing->trace;
	const struct picture_options *options = drawing->options;
	struct idle *idle = idle_create(trace);
	drawing->idle = idle;
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(box_lines_deinit)
	struct box_lines lines = paint_graph(
		&(struct graph){ drawing, options->chain.view, options->chain.brief, NULL },
		&boxes);
	idle_destroy(idle);

	const struct view_info *view = &view_infos[options->chain.view];
	AUTO_FREE char *target = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *title =
		xasprintf("%s: %s, over %s%s", view->label, target,
			  text_duration(trace->end_ns - trace->start_ns).text, losses);
	svg_add_flame_graph(&drawing->picture->document, &boxes, &lines,
			    &(struct svg_options){ .title = title,
						   .subtitle = view->about,
						   .keep_idle = options->explain.keep_idle,
						   .unit_ns = 1 });
}

/* `graphs` are the view's full one and its brief one. */
static void add_view(struct page *page, struct graph *graphs)
{
	enum view view = graphs->view;
	struct page_view button = { view_name(view), view_infos[view].label,
				    view_infos[view].about };
	if (view == VIEW_WALL) {
		page_add_sum_of_views(page, &button, view_name(VIEW_CHAIN), view_name(VIEW_CPU));
		return;
	}
	CLEANUP(box_lines_deinit)
	struct box_lines brief = paint_graph(&graphs[true], &page->boxes);
	CLEANUP(box_lines_deinit)
	struct box_lines full = paint_graph(&graphs[false], &page->boxes);
	page_add_view(page, &button, &brief, &full);
}

/* The full wake chains take about as long as all the other graphs, so they get a thread. */
static void add_views(struct drawing *drawing, struct page *page)
{
	struct graph graphs[VIEW_COUNT][2], *longest = &graphs[VIEW_CHAIN][false];
	for (enum view view = 0; view < VIEW_COUNT; view++)
		for (int brief = 0; brief < 2; brief++)
			graphs[view][brief] = (struct graph){ drawing, view, brief, NULL };
	bool has_requests = drawing->trace->sockets.requests.count ||
			    drawing->options->chain.view == VIEW_REQUEST;
	enum view end = has_requests ? VIEW_COUNT : VIEW_REQUEST;
	pthread_t helper;
	bool has_helper = !pthread_create(&helper, NULL, build_graph, longest);
	for (enum view view = 0; view < end; view++) {
		program_progress("drawing", (double)view / end);
		for (int brief = 0; brief < 2 && view != VIEW_WALL; brief++)
			if (&graphs[view][brief] != longest)
				build_graph(&graphs[view][brief]);
	}
	if (has_helper)
		pthread_join(helper, NULL);
	for (enum view view = 0; view < end; view++)
		add_view(page, graphs[view]);
	program_progress_end();
}

static void draw_page(struct drawing *drawing)
{
	const struct trace *trace = drawing->trace;
	const struct picture_options *options = drawing->options;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	CLEANUP(buf_deinit) struct buf json = { 0 };
	struct explanation *explanation = explain_trace(trace, &options->explain);
	explanation_text_add(&text, explanation, false);
	explanation_json_add(&json, explanation);

	drawing->idle = explanation_idle(explanation);
	CLEANUP(page_deinit) struct page page = { 0 };
	add_views(drawing, &page);
	explanation_destroy(explanation);

	AUTO_FREE char *title = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *subtitle =
		xasprintf("%s events in %s%s%s%s", text_count(trace->events).text,
			  text_duration(trace->end_ns - trace->start_ns).text,
			  *trace->host ? ", on " : "", trace->host, losses);
	page_add_html(&drawing->picture->document, &page,
		      &(struct page_heading){ .title = title,
					      .subtitle = subtitle,
					      .notes = trace->notes.items,
					      .note_count = trace->notes.count,
					      .explanation_text = buf_string(&text),
					      .explanation_json = buf_string(&json),
					      .unit_ns = 1,
					      .start_view = view_name(options->chain.view),
					      .start_full = !options->chain.brief,
					      .start_idle = options->explain.keep_idle });
}

void trace_picture_draw(struct picture *picture, const struct trace *trace,
			const struct picture_options *options)
{
	struct drawing drawing = { .picture = picture, .trace = trace, .options = options };
	(options->svg ? draw_svg : draw_page)(&drawing);
	sum_up(&drawing);
}
