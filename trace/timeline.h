/*
 * Turns events into each thread's timeline: the spans and samples of its `struct thread`. This is
 * the inside of trace/events.h, which is what sources use, and which describes the events.
 */
#pragma once

#include "trace/cpu_turns.h"
#include "trace/sched_events.h"
#include "trace/trace.h"
#include "trace/wake_verdicts.h"

enum {
	MAX_CPUS = 1 << 16
};

struct timeline;
struct span_place;

/* The timelines of all the threads of one trace, while they are still growing. */
struct timelines {
	struct trace *trace;
	struct wake_verdicts verdicts;
	uint32_t not_started_stack; /* what a new thread is shown to sleep in until its fork */

	VEC(struct timeline) by_thread;
	VEC(uint32_t) thread_on_cpu;
	struct cpu_turns turns; /* only if it divides waits for a CPU */
	/* The sleeps whose wake was not an event of the waker's own timeline. */
	VEC(struct span_place) unconfirmed_wakes;
	bool clock_started, any_joined, divides_cpu_waits;
};

/* Borrows a trace that has no threads yet. The caller then sets `not_started_stack`. */
void timelines_init(struct timelines *timelines, struct trace *trace);
/* Ends every timeline at the end of the trace. */
void timelines_finish(struct timelines *timelines);
void timelines_deinit(struct timelines *timelines);

/* Adds a target thread to the trace, and returns it. */
uint32_t timelines_add_thread(struct timelines *timelines, uint32_t tid);
void timelines_set_role(struct timelines *timelines, uint32_t thread, enum thread_role role);
/* Whether the thread has a span yet. */
bool timelines_has_begun(const struct timelines *timelines, uint32_t thread);
/* Ends a thread now, in the state that it is in. */
void timelines_end(struct timelines *timelines, uint32_t thread);
/* What the thread's latest span is, as far as that is known yet. */
struct span_kind *timelines_open_span(struct timelines *timelines, uint32_t thread);
/*
 * Makes the timeline of `later` the rest of that of `thread`, as they have turned out to be one
 * thread. Returns false, and does nothing, unless `thread` is running and `later` was first seen
 * after its last event.
 */
bool timelines_join(struct timelines *timelines, uint32_t thread, uint32_t later);

void timelines_switch(struct timelines *timelines, const struct event_switch *event);
void timelines_wake(struct timelines *timelines, const struct event_wake *event);
void timelines_throttle(struct timelines *timelines, const struct event_throttle *event);

static inline void timelines_turn(struct timelines *timelines, uint64_t end_ns, uint32_t cpu,
				  uint32_t thread)
{
	if (timelines->divides_cpu_waits && cpu < MAX_CPUS)
		cpu_turns_add(&timelines->turns, cpu, thread, end_ns);
}

void timelines_sample(struct timelines *timelines, uint64_t time_ns, uint32_t thread,
		      uint32_t stack);
void timelines_seen(struct timelines *timelines, uint64_t time_ns, uint32_t thread);
void timelines_lost(struct timelines *timelines, uint32_t thread);
void timelines_lost_before(struct timelines *timelines, uint64_t time_ns);
