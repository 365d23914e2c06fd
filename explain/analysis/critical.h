/*
 * The critical path of a command: at each moment, the one activity that its end was waiting for.
 *
 * It is the chain of the command's first thread, but for two cases where a chain would name work
 * that delayed nothing. Of children that run side by side, it follows the one that ends last. And
 * of a pipeline it follows the stage that the others keep waiting for, also while they work.
 */
#pragma once

#include "trace/trace.h"

struct critical_waiter {
	uint32_t thread;
	const struct span *span; /* its sleep; if it still works, the one to come */
};

struct critical_step {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	const struct span *span; /* the thread's, which no thread woke; NULL where it has none */
	/* The threads that waited for it, the command's first. Only lent for the call. */
	const struct critical_waiter *waiters;
	size_t waiter_count;
};

/* The command's traced life. False if the trace is not of a command. */
bool critical_bounds(const struct trace *trace, uint64_t *from_ns, uint64_t *to_ns);

/* Calls `visit` in time order, with steps that cover from_ns to to_ns exactly. */
void critical_walk(const struct trace *trace, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
		   void (*visit)(void *context, const struct critical_step *step), void *context);
