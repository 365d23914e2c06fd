/* Divides each single wait, or each request, over its root causes. */
#pragma once

#include "explain/analysis/explanation.h"

/* One cause's part of an item. */
struct item_part {
	const struct cause *cause;
	uint64_t ns;
	/* Of the cause's own jobs and stacks, those of its largest far end. */
	uint32_t job, stack;
};

/* A wait, with all its pieces and tries, or a request. */
struct item {
	uint32_t thread;
	uint64_t start_ns;
	uint64_t ns;                   /* the sum of its parts */
	const struct span *span;       /* the last of a wait; else NULL */
	const struct request *request; /* or NULL */
	VEC(struct item_part) parts;   /* the largest first */
};

/* `causes` and the item are valid during the call. */
typedef void item_visitor(void *context, const struct causes *causes, const struct item *item);

/* Visits those that pass the filter, in the order of their starts. `options->requests` chooses. */
void items_visit(const struct trace *trace, const struct explain_options *options,
		 item_visitor *visit, void *context);
