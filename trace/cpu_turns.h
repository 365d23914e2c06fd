/*
 * Remembers the last few threads that had each CPU, so that a wait for it can be divided over them.
 */
#pragma once

#include "trace/trace.h"

enum {
	CPU_TURNS_MAX_SHARES = 6
};

/* All zeroes is an empty one. */
struct cpu_turns {
	VEC(struct recent_turns *) by_cpu;
};

void cpu_turns_deinit(struct cpu_turns *turns);

/* The thread had the CPU from the end of the turn before until `end_ns`. Turns may come late. */
void cpu_turns_add(struct cpu_turns *turns, uint32_t cpu, uint32_t thread, uint64_t end_ns);

/* The threads that have one name share one of these. It names the one with the longest turn. */
struct cpu_share {
	uint32_t thread;
	uint64_t ns;
};

/*
 * Divides an interval, which must not end after the last turn, and returns the number of shares, or
 * 0 if nothing is known of it. If the remembered turns do not reach back to its start, they stand
 * for all of it. Time that finds no room among the shares goes to THREAD_UNKNOWN.
 */
size_t cpu_turns_divide(const struct cpu_turns *turns, const struct trace *trace, uint32_t cpu,
			struct interval wait, struct cpu_share *shares);
