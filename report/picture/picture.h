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

/*
 * The budget for each graph, as folded text. A page stores each distinct stack only once, so it
 * takes a small part of this, and it has several graphs that can grow.
 */
#define PICTURE_BUDGET_BYTES ((uint64_t)16 << 20)

static inline struct chain_options picture_chain_options(const struct picture_options *options)
{
	struct chain_options chain = options->chain;
	chain.budget_bytes = chain.budget_bytes ?: PICTURE_BUDGET_BYTES;
	chain.may_drop_lent_stacks = true;
	return chain;
}

/* The time of a graph's lines, by whether they are idle. */
struct picture_totals {
	double ns[2], shortened_ns[2];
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
