/*
 * The critical path of a thread gives each moment of its life to the one activity that its end was
 * waiting for.
 *
 * The path is the thread's wake chain, except in two cases where the chain would name work that
 * delayed nothing. Among children that run side by side, the path follows the one that ends last.
 * In a pipeline, it follows the stage that the others keep waiting for, even while they work.
 */
#pragma once

#include "trace/trace.h"

struct critical_waiter {
	uint32_t thread;
	const struct span
		*span; /* its sleep or, if it is still working, the sleep that is to come */
};

struct critical_step {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	/*
	 * What the thread was doing. It is never a sleep with a waker, and NULL if there is no
	 * span.
	 */
	const struct span *span;
	/*
	 * The threads that waited for it, from the path's own on. They are only lent for the call.
	 */
	const struct critical_waiter *waiters;
	size_t waiter_count;
};

/* Finds the traced life of the recorded command. Returns false if the trace is not of a command. */
bool critical_path_bounds(const struct trace *trace, uint64_t *from_ns, uint64_t *to_ns);

/* Calls `visit` in time order, with steps that cover the time from from_ns to to_ns exactly. */
void critical_path_walk(const struct trace *trace, uint32_t thread, uint64_t from_ns,
			uint64_t to_ns,
			void (*visit)(void *context, const struct critical_step *step),
			void *context);
