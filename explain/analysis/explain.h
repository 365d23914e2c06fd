/* The answer to "why was it slow?", as text and as JSON. docs/explain.md describes both. */
#pragma once

#include "base/buf.h"
#include "trace/filter.h"

/* All zeroes is what `wakechain explain` does unasked. */
struct explain_options {
	const struct filter *filter; /* or NULL */
	bool keep_idle;
	bool waits;       /* rank the waits of all threads, also for a command */
	const char *path; /* of the input, for the command to look closer; NULL for the trace's */
};

/* --keep-idle; its input is a struct explain_options. */
extern const struct argp explain_argp;

/* See explain/analysis/explanation.h for the data. */
struct explanation;

/* The trace and what the options point to must outlive the result. */
struct explanation *explanation_create(const struct trace *trace,
				       const struct explain_options *options);
/* Takes NULL too. */
void explanation_destroy(struct explanation *explanation);

/* One screen. Names are made safe for a terminal. */
void explanation_add_text(struct buf *out, const struct explanation *explanation, bool colour);
/* One object and a newline. It is safe inside an HTML script element. */
void explanation_add_json(struct buf *out, const struct explanation *explanation);
