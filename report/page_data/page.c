#include "report/page_data/page.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "report/picture/assets.h"

void page_add_lines(struct page *page, const char *name, const struct line_set *brief,
		    const struct line_set *full)
{
	json_begin_object(&page->sets, NULL);
	json_string(&page->sets, "name", name);
	line_set_add_json(&page->sets, "brief", brief);
	if (full)
		line_set_add_json(&page->sets, "full", full);
	json_end_object(&page->sets);
}

void page_add_view(struct page *page, const struct page_view *view)
{
	struct buf *out = &page->views;
	json_begin_object(out, NULL);
	json_string(out, "name", view->name);
	json_string(out, "label", view->label);
	json_string(out, "about", view->about);
	json_string(out, "counts", view->counts);
	json_begin_array(out, "sets");
	for (size_t i = 0; i < ARRAY_SIZE(view->sets) && view->sets[i]; i++)
		json_string(out, NULL, view->sets[i]);
	json_end_array(out);
	json_end_object(out);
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

static void add_tags(struct buf *out, const struct interner *tags)
{
	json_break_line(out);
	json_begin_array(out, "tags");
	for (uint32_t id = 0; id < interner_count(tags); id++) {
		struct tag tag = tags_get(tags, id);
		json_begin_array(out, NULL);
		json_uint(out, NULL, tag.cause);
		json_uint(out, NULL, tag.flags);
		json_uint(out, NULL, tag.waker);
		for (; tag.cases; tag.cases &= tag.cases - 1)
			json_uint(out, NULL, __builtin_ctzll(tag.cases));
		json_end_array(out);
	}
	json_end_array(out);
}

static void add_heading(struct buf *out, const struct page_heading *heading)
{
	json_string(out, "title", heading->title);
	json_string(out, "subtitle", heading->subtitle);
	json_string(out, "filters", heading->filters);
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
}

static void add_array(struct buf *out, const char *key, struct buf *items)
{
	json_break_line(out);
	json_begin_array(out, key);
	json_raw(out, NULL, buf_string(items));
	json_end_array(out);
}

static void add_data(struct buf *html, struct page *page, const struct page_heading *heading)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	json_begin_object(&out, NULL);
	add_heading(&out, heading);
	add_array(&out, "views", &page->views);
	if (page->members.size)
		json_raw(&out, NULL, buf_string(&page->members));
	add_roles(&out);
	add_tags(&out, &page->tags);
	line_store_add_json(&out, &page->store);
	add_array(&out, "sets", &page->sets);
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
	line_store_deinit(&page->store);
	interner_deinit(&page->tags);
	buf_deinit(&page->sets);
	buf_deinit(&page->views);
	buf_deinit(&page->members);
}
