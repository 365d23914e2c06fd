/* The options that say how to read an input. Each source heeds those that apply to it. */
#pragma once

#include <argp.h>
#include <stdbool.h>

struct load_options {
	bool no_inline;     /* inlined functions get no frames when a capture is named on the way */
	bool lines;         /* frames get their source lines */
	bool joins_retries; /* see trace/joins/joins.h */
	/*
	 * The trace is to be explained or drawn. Its frames then keep their source lines without
	 * showing them, its waits for a CPU are divided, and its retries and holders are joined.
	 */
	bool explains;
	unsigned threads; /* how many read perf's text; 0 is the default */
};

/* --no-inline, --lines and --threads, as an argp child whose input is a struct load_options. */
extern const struct argp load_argp;
