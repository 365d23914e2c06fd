/* The critical path: where a thread's chain ended, moment by moment. */
#pragma once

#include "trace/trace.h"

struct path_step {
	uint64_t start_ns, end_ns;
	uint32_t thread;         /* at the far end of the chain */
	const struct span *span; /* its span, which no thread woke; NULL where it has none */
	size_t depth;            /* how many wakers lead there; 0 is the thread itself */
};

/*
 * Calls `visit` in time order, with steps that cover from_ns to to_ns exactly. Its cost follows the
 * steps and their depth, so for the totals of many waits use collapse/chains/chains.h.
 */
void path_walk(const struct trace *trace, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
	       void (*visit)(void *context, const struct path_step *step), void *context);
