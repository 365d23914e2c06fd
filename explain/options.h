/* The options that shape an explanation, whichever verb makes it. */
#pragma once

#include "trace/filter.h"

/* All zeroes is what `wakechain explain` does when it is given no options. */
struct explain_options {
	const struct filter *filter; /* or NULL */
	bool keep_idle;
	bool lines;    /* the stacks in JSON show their source lines */
	bool waits;    /* rank the waits of all threads, even if the trace is of a command */
	bool requests; /* lead with the requests, likewise */
	/* How the suggested `report` command names the input. NULL takes the trace's own name. */
	const char *path;
};

/* Parses --keep-idle and --waits. Its input is a struct explain_options. */
extern const struct argp explain_argp;
