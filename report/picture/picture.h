/* A picture is what `wakechain report` writes: an HTML page or an SVG flame graph. */
#pragma once

#include "base/buf.h"
#include "collapse/chains/chains.h"
#include "explain/options.h"

struct picture_options {
	bool svg;                   /* otherwise it is the HTML page */
	struct chain_options chain; /* a page has every view, and opens with this one */
	struct explain_options explain;
	uint64_t unit_ns; /* of the values of folded lines, or 0 if it is not known */
};

/* All zeroes is an empty one. */
struct picture {
	struct buf document;
	bool has_lines;    /* whether the chosen view has anything to draw */
	char *budget_note; /* NULL unless the budget shortened chains of the chosen view */
};

static inline void picture_deinit(struct picture *picture)
{
	buf_deinit(&picture->document);
	free(picture->budget_note);
}
