/* Sums sleeps by stack, from perf's scheduler events: the work of stackcollapse-perf-sched. */
#pragma once

#include "base/input.h"
#include "collapse/stackcollapse/totals.h"

enum {
	SLEEP_CHAIN_LIMIT = 16 /* the most sleeps in one line */
};

/* Each is the awk variable of the same name. */
struct sleep_options {
	bool record_tid, record_wake_stack, recurse;
};

struct sleeps;

struct sleeps *sleeps_create(struct sleep_options options, unsigned threads);
void sleeps_destroy(struct sleeps *sleeps);

/* Files are read as if they were one. */
int sleeps_read(struct sleeps *sleeps, struct input *input, struct error *err);
/* Fills in `totals`, in nanoseconds. Fails if the input had nothing to replay. */
int sleeps_finish(struct sleeps *sleeps, struct totals *totals, struct error *err);

/* What the user should know, a sentence each; NULL after the last. */
const char *sleeps_note(const struct sleeps *sleeps, size_t index);
