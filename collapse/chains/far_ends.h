/*
 * Where chains end, for those who do not need the hops in between. No whole chain is built, so the
 * cost does not depend on how many different chains there are, and no budget applies.
 */
#pragma once

#include "collapse/chains/far_end.h"
#include "trace/filter.h"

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
