/*
 * Writes the labels that stackcollapse-perf gives to threads and frames, by the conventions of
 * FlameGraph's script. A label is one of the parts that ';' separates in a folded line.
 */
#pragma once

#include "base/buf.h"
#include "sources/perf/record.h"

/* Each of these is the flag of the same name. */
struct sample_options {
	bool pid, tid, kernel, jit, addrs, srcline, inlines, context;
	const char *event_filter; /* or NULL, for the first event that has frames */
};

void sample_labels_add_thread(struct buf *out, const struct perf_record *record,
			      const struct sample_options *options);

/* Appends the labels that stand for a frame, outermost first, each followed by ';'. */
void sample_labels_add_frame(struct buf *out, const struct perf_frame *frame, bool in_java,
			     const struct sample_options *options);

/* Whether --inline can look into the frame's file. */
bool sample_labels_can_expand(const struct perf_frame *frame);
/* Like sample_labels_add_frame(), from an answer of collapse/stackcollapse/inliner.h. */
void sample_labels_add_expanded(struct buf *out, struct slice answer,
				const struct sample_options *options);
