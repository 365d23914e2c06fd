/* The scheduler's two events, as a source gives them to trace/events.h. */
#pragma once

#include <stdint.h>

#include "trace/chain_end.h"

enum event_flag {
	/*
	 * The event is given after later ones: it is the state in which the recording found a
	 * thread, or something that a thread did before it was followed. It tells nothing about a
	 * CPU, and touches only one timeline: the woken thread's, or that of whichever of `prev`
	 * and `next` is not THREAD_IDLE.
	 */
	EVENT_BACKDATED = 1,
	EVENT_NEW_THREAD = 2,    /* the wake that first starts a thread after its fork */
	EVENT_WAKER_UNKNOWN = 4, /* a wake that may have been an interrupt, with no stack to tell */
	EVENT_DID_IO = 8, /* a switch: `prev` has read or written data since its last sleep */
	/* A switch-in that is given after later events, but that does say which CPU it was on. */
	EVENT_LATE = 16,
};

/* A CPU went from the thread `prev` to the thread `next`. */
struct event_switch {
	uint64_t time_ns;
	uint32_t cpu;   /* may be CPU_UNKNOWN */
	uint32_t flags; /* enum event_flag */
	uint32_t prev, next;
	/* The rest describes `prev`. */
	char state; /* its ps letter: R if it was preempted, and X, Z or x if it is dead */
	uint32_t stack, object;
	uint32_t owner_tid; /* who held the object, if that is a mutex */
};

/* A cgroup's limit held a thread back in its present wait. */
struct event_throttle {
	uint32_t thread, limit;
	/*
	 * For a CPU quota: when it did. to_ns is 0 while that is not over. A sleep is held
	 * throughout.
	 */
	uint64_t from_ns, to_ns;
};

struct event_wake {
	uint64_t time_ns;
	uint32_t cpu;   /* may be CPU_UNKNOWN */
	uint32_t flags; /* enum event_flag */
	/* Whoever had the CPU. THREAD_UNKNOWN means the thread last switched in on it, if any. */
	uint32_t waker;
	uint32_t wakee;
	uint32_t stack;     /* the waker's */
	enum chain_end end; /* if no thread was the waker, and no stack is there to tell what was */
};
