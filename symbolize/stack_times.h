/*
 * Adds up how long threads spent in each stack of a capture, waiting or running, so that the
 * symbolizer can say which missing names matter most.
 *
 * Waits follow trace/sleep_rules.h. It builds no trace, as that needs the names that are being
 * looked for. So it differs from a trace in one way: a CPU sample simply counts as one period.
 */
#pragma once

#include "base/vec.h"
#include "capture/records.h"

struct open_wait;

/* All zeroes is an empty one. */
struct stack_times {
	/*
	 * By the capture's stack id. An event's time goes to its kernel and its user stack alike.
	 */
	VEC(uint64_t) stack_ns;
	uint64_t total_ns;
	bool has_runtime_stacks;

	VEC(struct open_wait) by_thread;
	uint64_t last_ns;   /* the time of the latest record */
	uint64_t sample_ns; /* the CPU time that one sample stands for */
};

void stack_times_deinit(struct stack_times *times);

/* Takes every record of a capture, in order, as capture/reader.h has checked them. */
void stack_times_add(struct stack_times *times, const struct capture_record *record);
/* Counts the waits that are still open, up to the time of the last record. */
void stack_times_finish(struct stack_times *times);

static inline uint64_t stack_times_get(const struct stack_times *times, uint32_t stack)
{
	return stack < times->stack_ns.count ? times->stack_ns.items[stack] : 0;
}
