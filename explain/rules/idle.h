/*
 * Decides which sleeps are idle: they only wait for work, and so they delay nothing.
 * docs/answers.md states the rule.
 */
#pragma once

#include "trace/trace.h"

struct idle {
	const struct trace *trace;
	bool *verdicts;          /* for every span, thread by thread */
	size_t *first_by_thread; /* where each thread's begin */
};

/* The trace must outlive the result. */
struct idle *idle_create(const struct trace *trace);
/* Takes NULL too. */
void idle_destroy(struct idle *idle);

/* Only a sleep can be idle. Any number of threads may ask at once. */
static inline bool idle_has_span(const struct idle *idle, uint32_t thread, const struct span *span)
{
	return idle->verdicts[idle->first_by_thread[thread] +
			      (span - idle->trace->threads.items[thread].spans.items)];
}

/* A tracer that started its workload polls until that ends, which is idle. */
bool idle_is_tracer(const char *thread_name);
