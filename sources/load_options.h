/* The options that say how to read an input. Each source heeds those that apply to it. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

struct load_options {
	bool no_inline;     /* inlined functions get no frames when a capture is named on the way */
	bool lines;         /* frames get their source lines */
	bool native;        /* interpreted frames do not replace the interpreter's */
	bool joins_retries; /* see trace/joins/joins.h */
	/*
	 * The trace is to be explained or drawn. Its frames then keep their source lines without
	 * showing them, its waits for a CPU are divided, and its retries and holders are joined.
	 */
	bool explains;
	bool prefers_cpu;     /* to off-CPU samples, where an input has both */
	bool no_folded_lines; /* they are not tried, as any text may look like one */
	bool finds_requests;  /* as `explains` also does */
	uint64_t
		slower_than_ns; /* if not 0, only time inside requests that took this long counts */
	unsigned threads;       /* how many read perf's text; 0 is the default */
};

static inline bool load_options_want_requests(const struct load_options *options)
{
	return options->explains || options->finds_requests || options->slower_than_ns;
}

/* --no-inline, --lines, --native and --threads, as an argp child whose input is a struct
 * load_options. */
extern const struct argp load_argp;
