/* Measures a set of sleeps: how long they were, and how many of them went on at once. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* One thread's stay in a wait. */
struct stay {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	uint32_t queue; /* stays that have the same number here queued for the same thing */
};

typedef VEC(struct stay) stay_vec;

struct wait_stats {
	uint64_t count, p50_ns, p99_ns, longest_ns;
	/* How many threads were in the queue that had the most time, while it was not empty. */
	double queue_mean;
	uint32_t queue_max;
};

struct wait_stats wait_stats_measure(const stay_vec *stays);
