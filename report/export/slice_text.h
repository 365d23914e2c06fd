/* The texts that all slices of one kind of span have in a Chrome trace. They are made only once. */
#pragma once

#include "collapse/chains/chains.h"

struct slice_text {
	const char *category;
	char *title;     /* "running", "asleep in fdatasync" */
	char *args;      /* the members of a JSON object; it may be empty */
	char *wake_args; /* the same, for the wake that ends a sleep */
};

/* With `stacks`, the arguments have the number of a stack in that table, in place of its text. */
void slice_text_init(struct slice_text *text, const struct trace *trace,
		     const struct span_kind *kind, const struct chain_options *options,
		     struct interner *stacks);
void slice_text_deinit(struct slice_text *text);
