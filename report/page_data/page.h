/* The HTML report. It is the files of report/page around JSON data, which data.js describes. */
#pragma once

#include "report/page_data/page_lines.h"
#include "report/page_data/tags.h"

/* Its strings are borrowed. */
struct page_heading {
	const char *title, *subtitle;
	const char *filters; /* as options */
	char *const *notes;
	size_t note_count;
	uint64_t unit_ns; /* of the values, or 0 if they are not known to be times */
	const char *start_view;
	bool start_full, start_idle;
};

/* All zeroes is an empty one. */
struct page {
	struct line_store store;
	struct interner tags;
	/* These are JSON: the items of two arrays, and more members of the data. */
	struct buf sets, views, members;
};

/* `full` is NULL if there is only one level of detail. */
void page_add_lines(struct page *page, const char *name, const struct line_set *brief,
		    const struct line_set *full);

struct page_view {
	const char *name;
	const char *label;   /* on its button */
	const char *about;   /* how to read it */
	const char *counts;  /* what its total is a sum of */
	const char *sets[2]; /* the names of its lines; the second may be NULL */
};

void page_add_view(struct page *page, const struct page_view *view);
void page_add_html(struct buf *out, struct page *page, const struct page_heading *heading);
void page_deinit(struct page *page);
