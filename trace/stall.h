/*
 * A request or a wait that is long enough to make `watch` save. The explainer judges that, and
 * hands these structs to the watcher as they are.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* The least that each takes to be a stall; 0 if none is. */
struct stall_limits {
	uint64_t request_ns, wait_ns;
};

struct stall {
	uint64_t start_ns, end_ns;
	uint32_t tid;     /* of the thread that waited; 0 for a request */
	uint32_t is_open; /* it had not ended when the trace did */
};

typedef VEC(struct stall) stall_vec;
