/* Where a chain ends, in all the detail that tells one cause from another. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "trace/chain_end.h"

/* Time that ended in one way. All ids are the trace's. Of names that merge, one stands for all. */
struct far_end {
	uint32_t group;  /* what `group_of` said of the waits */
	uint32_t waiter; /* the name of the thread that waited */
	uint64_t ns;

	bool has_waker;  /* false if the chain has no hop, and so ends in the waiter's own span */
	uint32_t thread; /* the name of the thread at the far end: the last waker, or the waiter */
	uint32_t job;    /* of the last waker; the waiter's is not told */
	enum chain_end end;
	uint32_t stack;  /* where it slept, or its CPU sample; as in a folded line, it may be 0 */
	uint32_t object; /* what it slept on, or 0 */
	uint32_t limit;  /* the cgroup's that held it back, or 0 */
	uint32_t flags;  /* those of SPAN_CAUSE_FLAGS */
	uint32_t holder; /* CHAIN_END_RUNNABLE: the name of who had the CPU, or 0 */

	/*
	 * If `thread` is the kernel's, the route that led there: the name and job of the last user
	 * thread of the chain, and the stack in which that one waited for the kernel's threads.
	 * Else 0.
	 */
	uint32_t client, client_job, client_stack;
	bool client_is_waiter; /* it has wakers, and all of them are the kernel's */
};

typedef VEC(struct far_end) far_end_vec;
