#include "report/picture/page.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "report/picture/assets.h"

static void add_value(struct buf *out, double value)
{
	if (value < 1e18 && value == (double)(uint64_t)value)
		json_uint(out, NULL, (uint64_t)value);
	else
		json_double(out, NULL, value);
}

static bool ends_part(const struct page *page, struct profile_line line, size_t index)
{
	return index + 1 == line.count || boxes_role(&page->boxes, line.frames[index]) !=
						  boxes_role(&page->boxes, line.frames[index + 1]);
}

static void add_line(struct page *page, struct profile_line line)
{
	size_t parts = 0;
	for (size_t i = 0; i < line.count; i++)
		parts += ends_part(page, line, i);
	json_uint(&page->views, NULL, parts);
	for (size_t start = 0, i = 0; i < line.count; i++) {
		if (!ends_part(page, line, i))
			continue;
		json_uint(&page->views, NULL,
			  intern(&page->parts, line.frames + start,
				 (i + 1 - start) * sizeof(uint32_t)));
		start = i + 1;
	}
}

static void add_lines(struct page *page, const char *key, const struct profile *lines)
{
	struct buf *out = &page->views;
	json_begin_object(out, key);
	json_begin_array(out, "parts");
	for (uint32_t i = 0; i < profile_line_count(lines); i++)
		add_line(page, profile_line(lines, i));
	json_end_array(out);
	json_break_line(out);
	json_begin_array(out, "values");
	for (uint32_t i = 0; i < profile_line_count(lines); i++)
		add_value(out, profile_line(lines, i).value);
	json_end_array(out);
	json_end_object(out);
}

static void add_detail(struct page *page, const char *key, const struct box_lines *lines)
{
	json_break_line(&page->views);
	if (!lines) {
		json_null(&page->views, key);
		return;
	}
	json_begin_object(&page->views, key);
	add_lines(page, "busy", &lines->busy);
	json_break_line(&page->views);
	add_lines(page, "idle", &lines->idle);
	json_end_object(&page->views);
}

static void begin_view(struct buf *out, const struct page_view *view)
{
	json_break_line(out);
	json_begin_object(out, NULL);
	json_string(out, "name", view->name);
	json_string(out, "label", view->label);
	json_string(out, "about", view->about);
}

void page_add_view(struct page *page, const struct page_view *view, const struct box_lines *brief,
		   const struct box_lines *full)
{
	begin_view(&page->views, view);
	add_detail(page, "brief", brief);
	add_detail(page, "full", full);
	json_end_object(&page->views);
}

void page_add_sum_of_views(struct page *page, const struct page_view *view, const char *first,
			   const char *second)
{
	begin_view(&page->views, view);
	json_begin_array(&page->views, "sum_of");
	json_string(&page->views, NULL, first);
	json_string(&page->views, NULL, second);
	json_end_array(&page->views);
	json_end_object(&page->views);
}

static void add_roles(struct buf *out)
{
	json_break_line(out);
	json_begin_array(out, "roles");
	for (enum box_role role = 0; role < BOX_ROLE_COUNT; role++) {
		json_begin_object(out, NULL);
		json_string(out, "name", box_role_infos[role].name);
		json_string(out, "legend", box_role_infos[role].legend ?: "");
		json_bool(out, "ends", box_role_infos[role].ends_chain);
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_boxes(struct buf *out, const struct boxes *boxes)
{
	json_break_line(out);
	json_begin_array(out, "boxes");
	for (uint32_t id = 0; id < boxes_count(boxes); id++) {
		struct box box = id ? boxes_get(boxes, id) : (struct box){ BOX_PLAIN, "", "" };
		json_begin_array(out, NULL);
		json_uint(out, NULL, box.role);
		json_string(out, NULL, box.gloss);
		json_string(out, NULL, box.name);
		json_end_array(out);
	}
	json_end_array(out);
}

static void add_parts(struct buf *out, const struct interner *parts)
{
	json_break_line(out);
	json_begin_array(out, "parts");
	for (uint32_t part = 0; part < interner_count(parts); part++) {
		const uint32_t *boxes = interned_data(parts, part);
		json_begin_array(out, NULL);
		for (size_t i = 0; i < interned_size(parts, part) / sizeof(*boxes); i++)
			json_uint(out, NULL, boxes[i]);
		json_end_array(out);
	}
	json_end_array(out);
}

static void add_heading(struct buf *out, const struct page_heading *heading)
{
	json_string(out, "title", heading->title);
	json_string(out, "subtitle", heading->subtitle);
	json_begin_array(out, "notes");
	for (size_t i = 0; i < heading->note_count; i++)
		json_string(out, NULL, heading->notes[i]);
	json_end_array(out);
	json_uint(out, "unit_ns", heading->unit_ns);
	json_begin_object(out, "start");
	json_string(out, "view", heading->start_view);
	json_bool(out, "full", heading->start_full);
	json_bool(out, "idle", heading->start_idle);
	json_end_object(out);
	json_break_line(out);
	json_string(out, "explanation_text", heading->explanation_text ?: "");
	json_break_line(out);
	json_raw(out, "explanation", heading->explanation_json ?: "null");
}

static void add_data(struct buf *html, struct page *page, const struct page_heading *heading)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	json_begin_object(&out, NULL);
	add_heading(&out, heading);
	add_roles(&out);
	add_boxes(&out, &page->boxes);
	add_parts(&out, &page->parts);
	json_break_line(&out);
	json_begin_array(&out, "views");
	json_raw(&out, NULL, buf_string(&page->views));
	json_end_array(&out);
	json_end_object(&out);
	buf_add(html, out.data, out.size);
}

void page_add_html(struct buf *out, struct page *page, const struct page_heading *heading)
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
	boxes_deinit(&page->boxes);
	interner_deinit(&page->parts);
	buf_deinit(&page->views);
}
