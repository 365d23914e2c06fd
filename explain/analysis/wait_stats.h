/* How the lengths of some waits are spread, and how many of them went on at once. */
#pragma once

#include "explain/analysis/explanation.h"

struct stay {
	uint64_t start_ns, end_ns;
	uint32_t queue; /* stays queue together if this is equal */
};

typedef VEC(struct stay) stay_vec;

/* Sets the wait's count and lengths from all stays, and its queue from those in `queue`. */
void spread_measure(struct wait *wait, const stay_vec *stays, uint32_t queue);
