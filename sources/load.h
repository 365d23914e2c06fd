/* Any input to a trace: a capture or perf text, plain or compressed, from a file or a pipe. */
#pragma once

#include <argp.h>

#include "base/input.h"
#include "trace/trace.h"

struct load_options {
	bool no_inline,
		lines;    /* passed on, when a capture without names is symbolized on the way */
	unsigned threads; /* that read perf text; 0 is the default */
};

/* --no-inline, --lines and --threads, as an argp child whose input is a struct load_options. */
extern const struct argp load_argp;

/* `path` may be "-". Both show progress on a terminal. */
struct trace *trace_load(const char *path, const struct load_options *options, struct error *err);
/* Borrows `input`, which may have been peeked at but not read. */
struct trace *trace_load_input(struct input *input, const struct load_options *options,
			       struct error *err);

/* Prints the trace's notes, lost events and untraced time on standard error. */
void trace_print_notes(const struct trace *trace);
