/*
 * Where chains end, for those who do not need the hops in between. No whole chain is built, so the
 * cost does not depend on how many different chains there are, and no budget applies.
 */
#pragma once

#include "trace/chain_end.h"
#include "trace/filter.h"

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

struct far_end_options {
	const struct filter *filter; /* or NULL; -U and -K change nothing here */
	const bool *kernel_names;    /* by the trace's name: whether it is a kernel thread's */
	/* As in struct chain_options: 0 leaves a span out. May be NULL. */
	uint32_t (*group_of)(void *context, uint32_t thread, const struct span *span);
	void *context;
};

/*
 * Appends the ends of the chains of the `chain` view, in an order that only the input decides.
 * Several may differ in nothing but their time.
 */
void far_ends_find(far_end_vec *ends, const struct trace *trace,
		   const struct far_end_options *options);
