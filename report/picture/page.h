/* The HTML report: the files of report/page around JSON data, which lines.js describes. */
#pragma once

#include "report/picture/painter.h"

struct page_view {
	const char *name, *label, *about;
	enum role stack_role;
	const struct picture_lines *brief;
	const struct picture_lines *full; /* NULL if there is only one level */
};

/* Strings are borrowed. Those of the explanation are NULL if there is none. */
struct page_heading {
	const char *title, *subtitle;
	char *const *notes;
	size_t note_count;
	const char *explanation_text, *explanation_json;
	uint64_t unit_ns; /* of the values; 0 if they are not known to be times */
	const char *start_view;
	bool start_full, start_idle;
};

/* All zeroes is an empty one. */
struct page {
	struct painter painter;
	struct interner parts; /* runs of boxes of one role: chains share them */
	struct buf views;
};

/* Copies what it needs. The graph of who waits for whom is drawn from the first view. */
void page_add_view(struct page *page, const struct page_view *view);
void page_add_html(struct buf *out, const struct page *page, const struct page_heading *heading);
void page_deinit(struct page *page);
