#include "report/picture/page.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/picture/assets.h"

/* Before each item of an array. */
static void add_comma(struct buf *out)
{
	if (out->size && out->data[out->size - 1] != '[')
		buf_add_char(out, ',');
}

static void add_integer(struct buf *out, uint64_t value)
{
	add_comma(out);
	buf_add_decimal(out, value);
}

static void add_value(struct buf *out, double value)
{
	add_comma(out);
	if (value < 1e18 && value == (double)(uint64_t)value)
		buf_add_decimal(out, (uint64_t)value);
	else
		buf_printf(out, "%.15g", value);
}

/* `before` is JSON that ends where a value is due. */
static void add_text(struct buf *out, const char *before, const char *text)
{
	buf_add_string(out, before);
	text_add_json(out, text);
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static bool ends_part(const struct painter *painter, size_t index)
{
	const uint32_t *boxes = painter->line.items;
	return index + 1 == painter->line.count ||
	       box_role(painter, boxes[index]) != box_role(painter, boxes[index + 1]);
}

static void add_painted_line(struct page *page)
{
	const struct painter *painter = &page->painter;
	size_t parts = 0;
	for (size_t i = 0; i < painter->line.count; i++)
		parts += ends_part(painter, i);
	add_integer(&page->views, parts);
	for (size_t start = 0, i = 0; i < painter->line.count; i++) {
		if (!ends_part(painter, i))
			continue;
		add_integer(&page->views, intern(&page->parts, painter->line.items + start,
						 (i + 1 - start) * sizeof(uint32_t)));
		start = i + 1;
	}
}

static void add_profile(struct page *page, const struct profile *profile, enum role stack_role)
{
	painter_start(&page->painter, profile, stack_role);
	buf_add_string(&page->views, "{\"parts\":[");
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		painter_paint(&page->painter, profile_line(profile, i));
		add_painted_line(page);
	}
	buf_add_string(&page->views, "],\n\"values\":[");
	for (uint32_t i = 0; i < profile_line_count(profile); i++)
		add_value(&page->views, profile_line(profile, i).value);
	buf_add_string(&page->views, "]}");
}

static void add_lines(struct page *page, const char *key, const struct picture_lines *lines,
		      enum role stack_role)
{
	buf_printf(&page->views, ",\n\"%s\":%s", key, lines ? "{\"busy\":" : "null");
	if (!lines)
		return;
	add_profile(page, &lines->busy, stack_role);
	buf_add_string(&page->views, ",\n\"idle\":");
	add_profile(page, &lines->idle, stack_role);
	buf_add_char(&page->views, '}');
}

void page_add_view(struct page *page, const struct page_view *view)
{
	add_comma(&page->views);
	add_text(&page->views, "\n{\"name\":", view->name);
	add_text(&page->views, ",\"label\":", view->label);
	add_text(&page->views, ",\"about\":", view->about);
	add_lines(page, "brief", view->brief, view->stack_role);
	add_lines(page, "full", view->full, view->stack_role);
	buf_add_char(&page->views, '}');
}

static void add_boxes(struct buf *out, const struct painter *painter)
{
	buf_add_string(out, ",\n\"roles\":[");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		add_comma(out);
		add_text(out, "{\"name\":", role_infos[role].name);
		add_text(out, ",\"legend\":", role_infos[role].legend ?: "");
		buf_printf(out, ",\"ends\":%s}", truth(role >= ROLE_CPU));
	}
	buf_add_string(out, "],\n\"boxes\":[[0,\"\",\"\"]");
	for (uint32_t box = 1; box < interner_count(&painter->boxes); box++) {
		buf_add_string(out, ",[");
		add_integer(out, box_role(painter, box));
		add_text(out, ",", box_gloss(painter, box));
		add_text(out, ",", box_name(painter, box));
		buf_add_char(out, ']');
	}
	buf_add_char(out, ']');
}

static void add_parts(struct buf *out, const struct interner *parts)
{
	buf_add_string(out, ",\n\"parts\":[");
	for (uint32_t part = 0; part < interner_count(parts); part++) {
		const uint32_t *boxes = interned_data(parts, part);
		add_comma(out);
		buf_add_char(out, '[');
		for (size_t i = 0; i < interned_size(parts, part) / sizeof(*boxes); i++)
			add_integer(out, boxes[i]);
		buf_add_char(out, ']');
	}
	buf_add_char(out, ']');
}

static void add_data(struct buf *out, const struct page *page, const struct page_heading *heading)
{
	add_text(out, "{\"title\":", heading->title);
	add_text(out, ",\"subtitle\":", heading->subtitle);
	buf_add_string(out, ",\"notes\":[");
	for (size_t i = 0; i < heading->note_count; i++)
		add_text(out, i ? "," : "", heading->notes[i]);
	buf_printf(out, "],\"unit_ns\":%" PRIu64, heading->unit_ns);
	add_text(out, ",\"start\":{\"view\":", heading->start_view);
	buf_printf(out, ",\"full\":%s,\"idle\":%s}", truth(heading->start_full),
		   truth(heading->start_idle));
	add_text(out, ",\n\"explanation_text\":", heading->explanation_text ?: "");
	buf_printf(out, ",\n\"explanation\":%s", heading->explanation_json ?: "null");
	add_boxes(out, &page->painter);
	add_parts(out, &page->parts);
	buf_add_string(out, ",\n\"views\":[");
	buf_add(out, page->views.data, page->views.size);
	buf_add_string(out, "]}");
}

void page_add_html(struct buf *out, const struct page *page, const struct page_heading *heading)
{
	const char *rest = asset_page;
	for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
		buf_add(out, rest, slot - rest);
		if (text_starts_with(slot, "{{data}}"))
			add_data(out, page, heading);
		else
			buf_add_string(out, text_starts_with(slot, "{{styles}}") ? asset_styles
										 : asset_scripts);
	}
	buf_add_string(out, rest);
}

void page_deinit(struct page *page)
{
	painter_deinit(&page->painter);
	interner_deinit(&page->parts);
	buf_deinit(&page->views);
}
