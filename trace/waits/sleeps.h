/* Questions about a trace's sleeps that the rules and the analyses share. */
#pragma once

#include "trace/trace.h"
#include "trace/waits/wait_site.h"

/* Declares `thread` and `span`, and runs its body for each span of each thread. */
#define trace_foreach_span(thread, span, trace)                                                    \
	vec_foreach (thread, &(trace)->threads)                                                    \
		vec_foreach (span, &(thread)->spans)

static inline uint32_t thread_id(const struct trace *trace, const struct thread *thread)
{
	return thread - trace->threads.items;
}

/* Perf text may give no pid. Each thread then counts as a process of its own. */
static inline uint32_t thread_process(const struct thread *thread)
{
	return thread->pid ?: thread->tid;
}

static inline uint64_t span_ns(const struct thread *thread, const struct span *span)
{
	return span_end_ns(thread, span) - span->start_ns;
}

/* The time before a thread was forked is stored as a sleep too, but is none for these purposes. */
static inline bool span_is_sleep(const struct trace *trace, const struct span *span)
{
	const struct span_kind *kind = span_kind(trace, span);
	return kind->state == SPAN_ASLEEP && !(kind->flags & SPAN_NOT_STARTED);
}

static inline const struct trace_object *sleep_object(const struct trace *trace,
						      const struct span_kind *kind)
{
	return &trace->objects.items[kind->object];
}

/*
 * The site of a sleep, given its stack, its object and its flags. When the C library has no names,
 * the stack shows only a futex, and it takes the object to tell that this futex is a mutex.
 */
static inline struct wait_site sleep_site(const struct trace *trace, struct wait_sites *sites,
					  const struct span_kind *kind)
{
	struct wait_site site = *wait_sites_get(sites, kind->stack);
	const struct trace_object *object = sleep_object(trace, kind);
	if (kind->flags & SPAN_POLLS_LOCK ||
	    (wait_class_is_handoff(site.class) && object->type == OBJECT_MUTEX)) {
		site.class = WAIT_LOCK;
		site.label = object->type == OBJECT_MUTEX ? "a mutex" : "a file lock";
	} else if (object->type == OBJECT_SOCKET) {
		wait_site_set_reason(&site, reason_of_socket(&object->socket));
	}
	return site;
}

static inline enum wait_class sleep_class(const struct trace *trace, struct wait_sites *sites,
					  const struct span *span)
{
	return sleep_site(trace, sites, span_kind(trace, span)).class;
}
