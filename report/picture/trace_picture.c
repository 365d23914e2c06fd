#include "report/picture/trace_picture.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "explain/render/filter_text.h"
#include "explain/rules/idle.h"
#include "report/page_data/trace_page.h"
#include "report/picture/painter.h"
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

static struct box_lines paint_view(struct boxes *boxes, const struct trace *trace,
				   const struct picture_options *picture)
{
	struct chain_options options = picture_chain_options(picture);
	options.group_of = group_of;
	options.context = idle_create(trace);
	struct chains *chains = chains_build(trace, &options);
	idle_destroy(options.context);
	struct box_lines lines = { 0 };
	enum box_role role = view_infos[options.view].stack_role;
	paint_chains(&lines.busy, boxes, chains, options.view == VIEW_REQUEST ? 0 : GROUP_BUSY,
		     role);
	paint_chains(&lines.idle, boxes, chains, GROUP_IDLE, role);
	chains_destroy(chains);
	return lines;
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

static struct picture_totals draw_svg(struct buf *out, const struct trace *trace,
				      const struct picture_options *options, const char *filters)
{
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(box_lines_deinit) struct box_lines lines = paint_view(&boxes, trace, options);
	const struct view_info *view = &view_infos[options->chain.view];
	AUTO_FREE char *target = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *title =
		xasprintf("%s: %s, over %s%s", view->label, target,
			  text_duration(trace->end_ns - trace->start_ns).text, losses);
	svg_add_flame_graph(out, &boxes, &lines,
			    &(struct svg_options){ .title = title,
						   .subtitle = view->about,
						   .filters = filters,
						   .keep_idle = options->explain.keep_idle,
						   .unit_ns = 1 });
	double busy_ns[BOX_ROLE_COUNT] = { 0 }, idle_ns[BOX_ROLE_COUNT] = { 0 };
	boxes_sum_roles(&boxes, &lines.busy, busy_ns);
	boxes_sum_roles(&boxes, &lines.idle, idle_ns);
	return (struct picture_totals){ { lines.busy.total, lines.idle.total },
					{ busy_ns[BOX_MORE_WAITS], idle_ns[BOX_MORE_WAITS] } };
}

static struct picture_totals draw_page(struct buf *out, const struct trace *trace,
				       const struct picture_options *options, const char *filters)
{
	AUTO_FREE char *title = title_of(trace);
	AUTO_FREE char *losses = losses_of(trace);
	AUTO_FREE char *subtitle =
		xasprintf("%s events in %s%s%s%s", text_count(trace->events).text,
			  text_duration(trace->end_ns - trace->start_ns).text,
			  *trace->host ? ", on " : "", trace->host, losses);
	return trace_page_add(out, trace, options,
			      (struct page_heading){ .title = title,
						     .subtitle = subtitle,
						     .filters = filters,
						     .notes = trace->notes.items,
						     .note_count = trace->notes.count,
						     .unit_ns = 1,
						     .start_full = !options->chain.brief,
						     .start_idle = options->explain.keep_idle });
}

void trace_picture_draw(struct picture *picture, const struct trace *trace,
			const struct picture_options *options)
{
	AUTO_FREE char *filters = filter_text_of(options->chain.filter);
	struct picture_totals totals =
		(options->svg ? draw_svg : draw_page)(&picture->document, trace, options, filters);

	/* The note gives the same share as the picture, so it leaves out idle lines if that does.
	 */
	bool has_idle = box_lines_show_idle(options->explain.keep_idle, totals.ns[false]);
	double total_ns = totals.ns[false] + has_idle * totals.ns[true];
	double shortened_ns = totals.shortened_ns[false] + has_idle * totals.shortened_ns[true];
	picture->has_lines = total_ns > 0;
	picture->budget_note = chains_budget_note(
		&(struct chains){ .total_ns = (uint64_t)fmin(total_ns, 0x1p63),
				  .shortened_ns = (uint64_t)fmin(shortened_ns, 0x1p63) });
}
