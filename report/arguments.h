/* The arguments that `report` and `export` share: FILE, -o, and view, filter and load options. */
#pragma once

#include "collapse/chains/chains.h"
#include "sources/load.h"

struct report_arguments {
	const char *path, *output_path;
	struct chain_options chain;
	struct filter filter;
	struct load_options load;
};

/* A verb's argp lists these as its first children. */
#define REPORT_CHILDREN                                                                            \
	{ .argp = &chain_argp }, { .argp = &filter_argp, .group = 1 },                             \
	{                                                                                          \
		.argp = &load_argp, .group = 2                                                     \
	}

enum {
	REPORT_CHILD_COUNT = 3
};

/* A verb's parser passes on the keys that it does not take itself. One of them is 'o'. */
error_t report_parse_argument(struct report_arguments *arguments, int key, char *text,
			      struct argp_state *state);

/* Says why a view has no lines. */
void report_note_empty(const struct trace *trace, const struct chain_options *options);
