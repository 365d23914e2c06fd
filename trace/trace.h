/*
 * What every thread did and when: the result of sources/load.h, and the input of
 * collapse/chains/chains.h. It does not change once loaded. Times are on the input's own clock.
 *
 * Whatever the input, following wakers from any thread at any one time never leads in a circle.
 */
#pragma once

#include "base/kernel_frames.h"
#include "trace/object.h"
#include "trace/stacks.h"

/* Threads count from 1. Both of these stand where a thread is expected, and are none. */
#define THREAD_IDLE 0
#define THREAD_UNKNOWN UINT32_MAX

#define CPU_UNKNOWN UINT32_MAX

enum span_state {
	SPAN_UNTRACED,
	SPAN_RUNNING,
	SPAN_RUNNABLE,
	SPAN_ASLEEP,
};

enum span_flag {
	SPAN_TARGET = 1,       /* its thread was a target, so that it lands in a line */
	SPAN_PREEMPTED = 2,    /* runnable, and not after a wake */
	SPAN_CONTINUES = 4,    /* runnable, and one wait with the sleep that is the span before */
	SPAN_NEVER_WOKEN = 8,  /* asleep when the trace ended */
	SPAN_NOT_STARTED = 16, /* asleep until it was forked; never SPAN_TARGET */
};

/* What many spans have in common. Fields that do not apply are 0. */
struct span_kind {
	uint8_t state;       /* enum span_state */
	uint8_t flags;       /* enum span_flag */
	char letter;         /* the ps state at the switch-out; R if running */
	uint8_t wake;        /* asleep: enum wake_source; WAKE_BY_UNKNOWN if never woken */
	uint32_t name;       /* the thread's, at the switch-out */
	uint32_t stack;      /* asleep or runnable: at the switch-out */
	uint32_t wake_stack; /* asleep: the waker's, without an interrupted bystander's frames */
	uint32_t waker_name; /* asleep, WAKE_BY_THREAD */
	uint32_t object;     /* asleep: what it waited on */
	uint32_t owner_tid;  /* asleep on a OBJECT_MUTEX: who held it at first */
	uint32_t cpu;        /* running: perhaps CPU_UNKNOWN */
};

/* A span lasts until the next one starts, which may be at once. */
struct span {
	uint64_t start_ns;
	uint32_t kind; /* see span_kind() */
	/*
	 * Asleep and WAKE_BY_THREAD: the waker. Runnable: who had the CPU until this thread got it,
	 * THREAD_IDLE or THREAD_UNKNOWN.
	 */
	uint32_t other;
};

/* It owns its span's time since the sample before; a span's last also owns the rest. */
struct sample {
	uint64_t time_ns;
	uint32_t stack;
	uint32_t span; /* an index into the thread's spans */
};

/* How much the trace knows of a thread. Each role includes the ones before it. */
enum thread_role {
	ROLE_NAMED,    /* it appears as a waker or as the holder of a CPU, but has no timeline */
	ROLE_FOLLOWED, /* it has a timeline, which only serves to explain the waits of others */
	ROLE_TARGET,   /* its own waits are the ones being asked about */
};

enum thread_flag {
	THREAD_KERNEL = 1,
	THREAD_EXITED = 2,
};

struct thread {
	uint32_t pid, tid;  /* the last that it had; 0 if unknown */
	uint32_t first_tid; /* before tid_since_ns, when an exec gave it the leader's */
	uint64_t tid_since_ns;
	uint32_t parent; /* a thread, or 0 */
	uint32_t name;   /* the last that it had */
	uint32_t role;   /* the highest that it had */
	uint32_t flags;
	/* With no gaps from the trace's start to end_ns. A thread that is only named has none. */
	VEC(struct span) spans;
	uint64_t end_ns;
	VEC(struct sample) samples;
};

struct thread_name {
	const char *raw;    /* as the input had it */
	const char *text;   /* as folded lines print it */
	const char *merged; /* the same, or "pool-#" if other names differ only in their digits */
};

struct trace {
	const char *input_name;
	bool from_capture;
	/* "" or 0 where the input does not say. `target` is for people: "pid 812". */
	const char *host, *kernel_release, *target;
	uint64_t start_realtime_ns;
	uint32_t cpus, sample_hz;
	uint32_t command_thread; /* the first thread of `-- COMMAND`, or 0 */

	uint64_t start_ns, end_ns;
	uint64_t events, switches, wakes, samples, lost_events, lost_stacks;
	uint64_t untraced_ns; /* of target threads */
	VEC(char *) notes;    /* what the user should know about the input, a sentence each */

	/* By id. Item 0 of each is there and stands for none. */
	VEC(struct thread) threads;
	VEC(struct thread_name) names;
	VEC(struct trace_object) objects;
	VEC(struct span_kind) kinds;
	struct stacks stacks;
	struct interner texts; /* holds the strings above */
};

/* Takes NULL too. */
void trace_destroy(struct trace *trace);

static inline const struct span_kind *span_kind(const struct trace *trace, const struct span *span)
{
	return &trace->kinds.items[span->kind];
}

/* `span` points into the thread's spans. */
static inline uint64_t span_end_ns(const struct thread *thread, const struct span *span)
{
	return span == vec_last(&thread->spans) ? thread->end_ns : span[1].start_ns;
}

/* Whether it is a sleep that a thread ended, so that a chain goes on through `other`. */
static inline bool span_has_waker(const struct trace *trace, const struct span *span)
{
	const struct span_kind *kind = span_kind(trace, span);
	return kind->state == SPAN_ASLEEP && kind->wake == WAKE_BY_THREAD;
}

static inline uint32_t thread_tid_at(const struct thread *thread, uint64_t time_ns)
{
	return time_ns < thread->tid_since_ns ? thread->first_tid : thread->tid;
}

/* The span that holds `time_ns`, or NULL. */
const struct span *thread_span_at(const struct thread *thread, uint64_t time_ns);
/* The length of the whole wait that a span is part of, from switch-out to switch-in. */
uint64_t trace_wait_ns(const struct trace *trace, const struct thread *thread,
		       const struct span *span);

/* How good the stacks are, over the time that target threads slept. */
struct trace_quality {
	uint64_t asleep_ns;
	uint64_t whole_ns;               /* in a stack that is there and not truncated */
	uint64_t frames, unnamed_frames; /* counted once for each sleep */
};

struct trace_quality trace_quality(const struct trace *trace);
