/*
 * Reads any input that wakechain knows. Its kind is told from its content, and it may be a file or
 * a pipe, plain or compressed. A path may be "-". Progress is shown on a terminal.
 *
 * The functions that end in _from borrow an open input, which may have been peeked at but not read.
 */
#pragma once

#include "base/input.h"
#include "sources/load_options.h"
#include "trace/profile.h"
#include "trace/trace.h"

/* For a caller that needs events. */
struct trace *load_trace(const char *path, const struct load_options *options, struct error *err);
struct trace *load_trace_from(struct input *input, const struct load_options *options,
			      struct error *err);

/* Prints a trace's notes, lost events and untraced time on standard error. */
void load_print_notes(const struct trace *trace);

/* What an input held: events, which make a trace, or else counted stacks. */
struct loaded {
	char *name;        /* what messages call the input */
	const char *holds; /* its kind, such as "folded lines" */
	struct trace *trace;
	/* These two are used if `trace` is NULL. */
	struct profile profile;
	char *note; /* what the user should know about the input, or NULL */
};

/* For a verb that takes both. Call loaded_deinit() afterwards, even if these fail. */
int load_any(struct loaded *loaded, const char *path, const struct load_options *options,
	     struct error *err);
int load_any_from(struct loaded *loaded, struct input *input, const struct load_options *options,
		  struct error *err);
void loaded_deinit(struct loaded *loaded);
