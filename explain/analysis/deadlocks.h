/* Finds threads that wait for each other. trace/joins/holders.h has flagged their sleeps. */
#pragma once

#include "explain/analysis/party.h"

struct deadlocked {
	uint32_t thread;
	const struct span *sleep; /* the last, if it tried several times */
	struct interval time;
	struct party who;
};

/*
 * Each thread waits for something that the next one holds, and the last for the first.
 */
struct deadlock {
	VEC(struct deadlocked) threads;
	uint64_t start_ns, end_ns; /* the time during which all of them slept */
};

typedef VEC(struct deadlock) deadlock_vec;

/* Finds the cycles that lasted until the trace ended, or until a signal broke them. */
void deadlocks_find(deadlock_vec *deadlocks, const struct trace *trace);
void deadlocks_deinit(deadlock_vec *deadlocks);
