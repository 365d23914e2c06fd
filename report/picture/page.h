/* The HTML report. It is the files of report/page around JSON data, which lines.js describes. */
#pragma once

#include "report/picture/boxes.h"

struct page_view {
	const char *name;
	const char *label; /* on its button */
	const char *about; /* how to read it */
};

/* Its strings are borrowed. Those of the explanation are NULL if there is none. */
struct page_heading {
	const char *title, *subtitle;
	char *const *notes;
	size_t note_count;
	const char *explanation_text, *explanation_json;
	uint64_t unit_ns; /* of the values, or 0 if they are not known to be times */
	const char *start_view;
	bool start_full, start_idle;
};

/* All zeroes is an empty one. */
struct page {
	struct boxes boxes;    /* paint the lines of the views with these */
	struct interner parts; /* runs of boxes of one role, which many lines have in common */
	struct buf views;      /* as JSON */
};

/*
 * Copies what it needs. `full` is NULL if there is only one level of detail. The graph of who waits
 * for whom is drawn from the first view.
 */
void page_add_view(struct page *page, const struct page_view *view, const struct box_lines *brief,
		   const struct box_lines *full);
/* Adds a view whose lines are those of two earlier views, so that they are stored only once. */
void page_add_sum_of_views(struct page *page, const struct page_view *view, const char *first,
			   const char *second);
void page_add_html(struct buf *out, struct page *page, const struct page_heading *heading);
void page_deinit(struct page *page);
