#include "report/picture/folded_picture.h"

#include "base/alloc.h"
#include "base/text.h"
#include "collapse/counted_stacks.h"
#include "explain/render/filter_text.h"
#include "explain/rules/idle_line.h"
#include "report/page_data/page.h"
#include "report/picture/painter.h"
#include "report/picture/svg.h"
#include "report/views.h"

/* The lines that pass the filters. It must not be moved. */
struct chosen_lines {
	struct folded_parts parts;
	/* Only wake chains have idle waits and plumbing. A CPU profile may be all about those. */
	bool are_chains;
	line_index_vec busy, idle;
};

static void chosen_lines_deinit(struct chosen_lines *chosen)
{
	folded_parts_deinit(&chosen->parts);
	vec_deinit(&chosen->busy);
	vec_deinit(&chosen->idle);
}

static bool has_chain_marks(const struct folded_parts *parts)
{
	for (uint32_t frame = 1; frame < interner_count(&parts->profile->frames); frame++)
		if (parts->frames[frame].kind == FOLDED_DIVIDER ||
		    parts->frames[frame].kind == FOLDED_END_LABEL)
			return true;
	return false;
}

static void choose_lines(struct chosen_lines *chosen, const struct profile *profile,
			 const struct filter *filter)
{
	folded_parts_init(&chosen->parts, profile);
	chosen->are_chains = has_chain_marks(&chosen->parts);
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		if (!counted_line_passes(profile, line, filter))
			continue;
		bool is_idle = chosen->are_chains && idle_has_line(&chosen->parts, line);
		line_index_vec *indexes = is_idle ? &chosen->idle : &chosen->busy;
		vec_push(indexes, i);
	}
}

static struct box_lines paint(struct boxes *boxes, const struct chosen_lines *chosen, bool brief)
{
	enum folded_style style = brief ? PAINT_BRIEF_CHAINS : PAINT_FULL_CHAINS;
	if (!chosen->are_chains)
		style = PAINT_PLAIN;
	struct box_lines lines = { 0 };
	paint_folded(&lines.busy, boxes, &chosen->parts, &chosen->busy, style);
	paint_folded(&lines.idle, boxes, &chosen->parts, &chosen->idle, style);
	return lines;
}

static const char *about(const struct chosen_lines *chosen)
{
	if (chosen->are_chains)
		return view_infos[VIEW_CHAIN].about;
	return "Width is the sum of the lines' values. Each box is called by the one above it.";
}

static void add_svg(struct buf *out, const struct chosen_lines *chosen, const char *title,
		    const char *filters, const struct picture_options *options)
{
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(box_lines_deinit)
	struct box_lines lines = paint(&boxes, chosen, options->chain.brief);
	svg_add_flame_graph(out, &boxes, &lines,
			    &(struct svg_options){ .title = title,
						   .subtitle = about(chosen),
						   .filters = filters,
						   .keep_idle = options->explain.keep_idle,
						   .unit_ns = options->unit_ns });
}

static void add_lines(struct line_set *set, struct page *page, const struct chosen_lines *chosen,
		      bool brief)
{
	CLEANUP(box_lines_deinit) struct box_lines lines = paint(&page->store.boxes, chosen, brief);
	line_set_add_profile(set, &page->store, &lines.busy, 0);
	line_set_add_profile(set, &page->store, &lines.idle,
			     tags_add(&page->tags, (struct tag){ .flags = TAG_IDLE }));
}

static void add_page(struct buf *out, const struct chosen_lines *chosen, const char *title,
		     const char *filters, const struct picture_options *options)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	CLEANUP(line_set_deinit) struct line_set brief = { 0 }, full = { 0 };
	add_lines(&brief, &page, chosen, true);
	if (chosen->are_chains)
		add_lines(&full, &page, chosen, false);
	page_add_lines(&page, "folded", &brief, chosen->are_chains ? &full : NULL);
	page_add_view(&page, &(struct page_view){ "folded",
						  "Folded lines",
						  about(chosen),
						  "in all lines",
						  { "folded", NULL } });
	AUTO_FREE char *subtitle =
		xasprintf("Distinct stacks: %s.%s",
			  text_count(profile_line_count(chosen->parts.profile)).text,
			  options->unit_ns ? "" : " Values are in the file's own unit.");
	page_add_html(out, &page,
		      &(struct page_heading){ .title = title,
					      .subtitle = subtitle,
					      .filters = filters,
					      .unit_ns = options->unit_ns,
					      .start_view = "folded",
					      .start_full = !options->chain.brief,
					      .start_idle = options->explain.keep_idle });
}

void folded_picture_draw(struct picture *picture, const struct profile *profile, const char *title,
			 const struct picture_options *options)
{
	CLEANUP(chosen_lines_deinit) struct chosen_lines chosen = { 0 };
	choose_lines(&chosen, profile, options->chain.filter);
	picture->has_lines = chosen.busy.count || chosen.idle.count;
	AUTO_FREE char *filters = filter_text_of(options->chain.filter);
	(options->svg ? add_svg : add_page)(&picture->document, &chosen, title, filters, options);
}
