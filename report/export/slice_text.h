/* What a slice of a Chrome trace says about one kind of span. */
#pragma once

#include "collapse/chains/chains.h"

struct slice_text {
	const char *category;
	char *title;     /* "running", "asleep in fdatasync" */
	char *args;      /* JSON members, perhaps none */
	char *wake_args; /* the same, for the wake that ends a sleep */
};

void slice_text_init(struct slice_text *text, const struct trace *trace,
		     const struct span_kind *kind, const struct chain_options *options);
void slice_text_deinit(struct slice_text *text);
