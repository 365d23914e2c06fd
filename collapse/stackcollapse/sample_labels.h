/* What stackcollapse-perf calls threads and frames: FlameGraph's conventions. */
#pragma once

#include "base/buf.h"
#include "sources/perf/record.h"

/* Each is the flag of the same name. */
struct sample_options {
	bool pid, tid, kernel, jit, addrs, srcline, inlines, context;
	const char *event_filter; /* or NULL, for the first event that has frames */
};

void sample_add_thread(struct buf *out, const struct perf_record *record,
		       const struct sample_options *options);

/* Appends the labels that stand for a frame, outermost first, each followed by ';'. */
void sample_add_frame(struct buf *out, const struct perf_frame *frame, bool in_java,
		      const struct sample_options *options);

/* Whether --inline can look into the frame's file. */
bool sample_can_expand(const struct perf_frame *frame);
/* Like sample_add_frame(), from an answer of collapse/stackcollapse/inliner.h. */
void sample_add_expanded(struct buf *out, struct slice answer,
			 const struct sample_options *options);
