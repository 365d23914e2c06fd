/* Pictures of a trace: its views, with idle waits kept apart, and its explanation. */
#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "explain/rules/idle.h"
#include "report/picture/page.h"
#include "report/picture/picture.h"
#include "report/picture/svg.h"
#include "report/views.h"

enum {
	GROUP_BUSY = 1,
	GROUP_IDLE,
};

static uint32_t group_of(void *idle, uint32_t thread, const struct span *span)
{
	return idle_has_span(idle, thread, span) ? GROUP_IDLE : GROUP_BUSY;
}

static void fold(struct picture_lines *lines, const struct trace *trace,
		 const struct chain_options *options)
{
	struct chains *chains = chains_build(trace, options);
	views_add_chains(&lines->busy, chains, GROUP_BUSY);
	views_add_chains(&lines->idle, chains, GROUP_IDLE);
	chains_destroy(chains);
}

/* "postgres (pid 812)", the command's name, or the file's. The caller frees it. */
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

/* A picture travels without the warnings on standard error. The caller frees the text. */
static char *losses_of(const struct trace *trace)
{
	if (!trace->lost_events && !trace->lost_stacks)
		return xstrdup("");
	return xasprintf(" (lost: %s events, %s stacks)", text_count(trace->lost_events).text,
			 text_count(trace->lost_stacks).text);
}

static bool add_svg(struct buf *out, const struct trace *trace,
		    const struct picture_options *options)
{
	const struct view_info *view = &view_infos[options->chain.view];
	CLEANUP(picture_lines_deinit) struct picture_lines lines = { 0 };
	fold(&lines, trace, &options->chain);
	AUTO_FREE char *target = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *title =
		xasprintf("%s: %s, over %s%s", view->label, target,
			  text_duration(trace->end_ns - trace->start_ns).text, losses);
	svg_add_flame_graph(out, &lines,
			    &(struct svg_options){ title, view->about, options->explain.keep_idle,
						   view->stack_role, 1 });
	return picture_lines_any(&lines);
}

static bool add_view(struct page *page, const struct trace *trace, struct chain_options options)
{
	CLEANUP(picture_lines_deinit) struct picture_lines brief = { 0 };
	CLEANUP(picture_lines_deinit) struct picture_lines full = { 0 };
	options.brief = true;
	fold(&brief, trace, &options);
	options.brief = false;
	fold(&full, trace, &options);
	const struct view_info *info = &view_infos[options.view];
	page_add_view(page, &(struct page_view){ view_name(options.view), info->label, info->about,
						 info->stack_role, &brief, &full });
	return picture_lines_any(&brief);
}

static bool add_page(struct buf *out, const struct trace *trace,
		     const struct picture_options *options)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	bool has_lines = false;
	struct chain_options chain = options->chain;
	for (chain.view = 0; chain.view < VIEW_COUNT; chain.view++) {
		program_progress("drawing", (double)chain.view / VIEW_COUNT);
		has_lines |= add_view(&page, trace, chain) && chain.view == options->chain.view;
	}

	CLEANUP(buf_deinit) struct buf text = { 0 };
	CLEANUP(buf_deinit) struct buf json = { 0 };
	struct explanation *explanation = explanation_create(trace, &options->explain);
	explanation_add_text(&text, explanation, false);
	explanation_add_json(&json, explanation);
	explanation_destroy(explanation);
	program_progress_end();

	AUTO_FREE char *title = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *subtitle =
		xasprintf("%s events in %s%s%s%s", text_count(trace->events).text,
			  text_duration(trace->end_ns - trace->start_ns).text,
			  *trace->host ? ", on " : "", trace->host, losses);
	page_add_html(out, &page,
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
	return has_lines;
}

bool picture_of_trace(struct buf *out, const struct trace *trace,
		      const struct picture_options *options)
{
	struct picture_options grouped = *options;
	grouped.chain.group_of = group_of;
	grouped.chain.context = idle_create(trace);
	bool has_lines = (options->svg ? add_svg : add_page)(out, trace, &grouped);
	idle_destroy(grouped.chain.context);
	return has_lines;
}
