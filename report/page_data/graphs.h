/* Builds the lines of a page from a trace, each with its tag and its time in every bin. */
#pragma once

#include "report/page_data/cases.h"
#include "report/page_data/page.h"
#include "report/picture/picture.h"

/* The page makes its other views out of these. */
enum graph_kind {
	GRAPH_CHAIN,
	GRAPH_RUNQ,
	GRAPH_CPU,
	GRAPH_REQUEST,
	GRAPH_PATH,
	GRAPH_COUNT,
};

/* Set the first four; the rest starts as zeroes. */
struct graphs {
	struct page *page;
	struct explanation *explanation; /* causes with no time are added to it */
	struct cases *cases;
	const struct picture_options *options;

	struct bins bins;
	struct bins fine_bins; /* as they were before the lines needed longer ones to fit */
	bool has[GRAPH_COUNT];
	/* These are by kind, and then by whether the lines are brief. */
	struct line_set sets[GRAPH_COUNT][2];
	struct picture_totals totals[GRAPH_COUNT][2];
};

const char *graph_name(enum graph_kind kind);

/* Also adds the lines to the page. */
void graphs_build(struct graphs *graphs);
void graphs_deinit(struct graphs *graphs);
