/* Pictures of a trace: its views, with idle waits kept apart, and its explanation. */
#include "base/alloc.h"
#include "base/text.h"
#include "report/picture/page.h"
#include "report/picture/picture.h"
#include "report/picture/svg.h"
#include "report/views.h"

static void fold(struct page_lines *lines, const struct trace *trace, struct chain_options options)
{
	struct chains *chains = chains_build(trace, &options);
	views_add_chains(&lines->busy, chains, 0);
	chains_destroy(chains);
}

static const char *title_of(const struct trace *trace)
{
	return *trace->target ? trace->target : basename(trace->input_name);
}

static bool add_svg(struct buf *out, const struct trace *trace,
		    const struct picture_options *options)
{
	const struct view_info *view = &view_infos[options->chain.view];
	CLEANUP(page_lines_deinit) struct page_lines lines = { 0 };
	fold(&lines, trace, options->chain);
	AUTO_FREE char *title = xasprintf("%s: %s, over %s", view->label, title_of(trace),
					  text_duration(trace->end_ns - trace->start_ns).text);
	svg_add_flame_graph(out, &lines.busy,
			    &(struct svg_options){ title, view->about, view->stack_role, 1 });
	return lines.busy.total > 0;
}

static bool add_page(struct buf *out, const struct trace *trace,
		     const struct picture_options *options)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	bool has_lines = false;
	for (enum view view = 0; view < VIEW_COUNT; view++) {
		CLEANUP(page_lines_deinit) struct page_lines brief = { 0 };
		CLEANUP(page_lines_deinit) struct page_lines full = { 0 };
		struct chain_options chain = options->chain;
		chain.view = view;
		chain.brief = true;
		fold(&brief, trace, chain);
		chain.brief = false;
		fold(&full, trace, chain);
		const struct view_info *info = &view_infos[view];
		page_add_view(&page, &(struct page_view){ view_name(view), info->label, info->about,
							  info->stack_role, &brief, &full });
		has_lines |= view == options->chain.view && brief.busy.total + brief.idle.total > 0;
	}
	AUTO_FREE char *subtitle =
		xasprintf("%s, %s events%s%s", text_duration(trace->end_ns - trace->start_ns).text,
			  text_count(trace->events).text, *trace->host ? ", on " : "", trace->host);
	page_add_html(out, &page,
		      &(struct page_heading){ .title = title_of(trace),
					      .subtitle = subtitle,
					      .notes = trace->notes.items,
					      .note_count = trace->notes.count,
					      .unit_ns = 1,
					      .start_view = view_name(options->chain.view),
					      .start_full = !options->chain.brief,
					      .start_idle = options->keep_idle });
	return has_lines;
}

bool picture_of_trace(struct buf *out, const struct trace *trace,
		      const struct picture_options *options)
{
	return options->svg ? add_svg(out, trace, options) : add_page(out, trace, options);
}
