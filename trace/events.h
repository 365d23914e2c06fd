/*
 * The one way in: a source (a capture, perf text) feeds events, and gets a trace.
 *
 * A source defines each distinct name, frame and stack once, and keeps the ids: defining costs a
 * hash and a copy, while an event is a few stores. One thread calls these, in the input's order.
 *
 * The source reads its format: it takes offsets and argument lists off frames, turns states into ps
 * letters, says which thread an id means, and gives one wake where the input reports the same wake
 * twice. All the rest happens here: cleaning names and frames for folded lines, dropping the
 * tracer's frames, stamps that go backwards, every effect of an event on a timeline (early wakes,
 * missing switches, untraced time), and telling interrupts and deferred wakes from their stacks.
 */
#pragma once

#include "trace/trace.h"

struct events;

enum events_origin {
	EVENTS_PERF_TEXT, /* open spans at the end are doubted: it may not be system-wide */
	EVENTS_CAPTURE,
};

struct events *events_create(enum events_origin origin, const char *input_name);
/* Frees `events` and returns its trace. */
struct trace *events_finish(struct events *events);
/* Frees both. Takes NULL too. */
void events_destroy(struct events *events);

/* The trace so far, for a source to fill in host, lost_events and the like. */
struct trace *events_trace(struct events *events);
/* A copy of `text` that lives as long as the trace. */
const char *events_text(struct events *events, const char *text);
/* Something that the user should know about the input. It may hold several lines. */
__attribute__((format(printf, 2, 3))) void events_note(struct events *events, const char *format,
						       ...);

/* Definitions. Equal arguments give equal ids. */

/* A thread's name, raw. Every name defined takes part in merging numbered threads. */
uint32_t events_name(struct events *events, const char *text, size_t length);
/* Raw text. A stack that was cut short has FRAME_TRUNCATED, a FRAME_MARKER, at its root. */
uint32_t events_frame(struct events *events, struct frame frame);
/* Leaf first, kernel then user. */
uint32_t events_stack(struct events *events, const uint32_t *frames, size_t count);
/* The object's `path` is copied, and may be NULL for "". */
uint32_t events_define_object(struct events *events, struct trace_object object);
uint32_t events_object(struct events *events, enum capture_object_kind kind, const char *name);

/* Threads. Their pid, parent and flags are the source's to set, through events_trace(). */

uint32_t events_add_thread(struct events *events, uint32_t tid);
/* A new thread is ROLE_TARGET. A ROLE_NAMED one gets no timeline. */
void events_set_role(struct events *events, uint32_t thread, uint32_t role);
/* Holds from the next event on: rename first, then give the event that showed the name. */
void events_rename(struct events *events, uint32_t thread, uint32_t name);
/* After an exec by a thread that was not the leader. */
void events_set_tid(struct events *events, uint32_t thread, uint32_t tid);

/*
 * For a source that has only ids. The living thread with this id, which is added if the id is new
 * or its thread has ended; THREAD_IDLE for 0.
 */
uint32_t events_thread_of_tid(struct events *events, uint32_t tid);
/* The same, but an earlier thread with a timeline is taken to have ended unseen: for a fork. */
uint32_t events_new_thread_of_tid(struct events *events, uint32_t tid);
/* An exec moved the thread of `old_tid` to `tid`. Call it before that event's events_seen(). */
void events_move_tid(struct events *events, uint32_t old_tid, uint32_t tid);

/* Events. Their `cpu` may be CPU_UNKNOWN. */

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
};

struct event_switch {
	uint64_t time_ns;
	uint32_t cpu, flags;
	uint32_t prev, next;
	char state; /* prev's ps letter: R is preempted; X, Z and x are dead */
	uint32_t stack, object, owner_tid;
};

struct event_wake {
	uint64_t time_ns;
	uint32_t cpu, flags;
	/* Whoever had the CPU. THREAD_UNKNOWN means the one last switched in on it, if any. */
	uint32_t waker;
	uint32_t wakee;
	uint32_t stack;
};

void events_switch(struct events *events, const struct event_switch *event);
void events_wake(struct events *events, const struct event_wake *event);
void events_sample(struct events *events, uint64_t time_ns, uint32_t thread, uint32_t stack);
/* Any other event: it shows that `thread` was on a CPU. With THREAD_IDLE, only that time passed. */
void events_seen(struct events *events, uint64_t time_ns, uint32_t thread);
/* Nothing is known of `thread` from the start of its open span until its next event. */
void events_lost(struct events *events, uint32_t thread);
/* The same for every thread whose open span began before `time_ns`. */
void events_lost_before(struct events *events, uint64_t time_ns);
