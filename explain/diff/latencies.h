/*
 * Compares the requests of two runs, each for one request, so that the rates of the loads drop out.
 */
#pragma once

#include "explain/diff/diff_input.h"

/* A cause's time in the average request. */
struct latency_change {
	uint64_t before_ns, after_ns;
	/* Both runs may have the cause. These are from the one in which it is larger. */
	const struct causes *causes;
	const struct cause *cause;
};

struct service_change {
	const struct service_findings *before, *after;
	VEC(struct latency_change) ranked; /* the largest change first, whichever way */
};

typedef VEC(struct service_change) service_change_vec;

/* Services match by their address or, as a port may be chosen anew, by their program. */
service_change_vec latencies_compare(const struct diff_input *before,
				     const struct diff_input *after);
void latencies_deinit(service_change_vec *changes);
