/*
 * Sums sleeps by stack, from perf's scheduler events: the work of stackcollapse-perf-sched. Like
 * the script that it replaces, it keeps only each thread's last sleep, and builds no trace.
 *
 * The script takes the length of a sleep from the kernel's sched_stat_sleep and sched_stat_blocked,
 * and gives it to the stack of the thread's last switch-out. Text that has those events is read in
 * just that way, so that the lines are the script's.
 *
 * Other text is timed by trace/sleep_rules.h, and gives the sleeps that a trace would have, with
 * two differences that keep the lines like the script's. A sleep that no wake ends gets no line.
 * And when sched_waking came early, a sched_wakeup after the switch-out still ends a sleep, as the
 * kernel's own statistics would have it; a trace calls that time a wait for a CPU.
 */
#pragma once

#include "base/input.h"
#include "collapse/stackcollapse/totals.h"

enum {
	SLEEP_CHAIN_LIMIT = 16 /* the most sleeps in one line */
};

/* Each of these is the awk variable of the same name. */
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
