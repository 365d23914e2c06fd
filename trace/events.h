/*
 * Builds a trace from events. Every source of events goes through here, from one thread and in the
 * order of its input.
 *
 * A source defines each distinct name, frame, stack and object once, and keeps the ids. A
 * definition costs a hash and a copy, while an event costs only a few stores.
 *
 * The source deals with its own format. It takes offsets and argument lists off frames, turns
 * states into ps letters, says which thread an id means, and gives one wake where the input reports
 * the same wake twice. All the rest happens here, and so is the same for every input: cleaning
 * names and frames for folded lines, dropping the tracer's frames, time stamps that go backwards,
 * the effect of each event on a timeline, and telling an interrupt from a waker.
 */
#pragma once

#include "trace/sched_events.h"
#include "trace/trace.h"

struct events;

enum events_origin {
	/* The input may have missed events, so a thread's last span is doubted. */
	EVENTS_PERF_TEXT,
	/* The input has every event of the threads that it traces, or says which it lost. */
	EVENTS_CAPTURE,
};

struct events *events_create(enum events_origin origin, const char *input_name);
/*
 * Has each wait for a CPU divided over all who had that CPU meanwhile. Otherwise its span names
 * only the last. Call this before any event.
 */
void events_divide_cpu_waits(struct events *events);
/* Frees `events` and returns its trace. */
struct trace *events_finish(struct events *events);
/* Frees `events` along with its trace. Takes NULL too. */
void events_destroy(struct events *events);

/* The trace so far, so that a source can fill in `host`, `lost_events` and the like. */
struct trace *events_trace(struct events *events);
/* A copy of `text` that lives as long as the trace. */
const char *events_text(struct events *events, const char *text);
/* Adds something that the user should know about the input. It may hold several lines. */
__attribute__((format(printf, 2, 3))) void events_note(struct events *events, const char *format,
						       ...);

/* Definitions. Equal arguments give equal ids. */

/* A thread's name as the input has it. Every name takes part in merging numbered threads. */
uint32_t events_name(struct events *events, const char *text, size_t length);
/* A frame as the input has it. A stack that was cut short has FRAME_TRUNCATED at its root. */
uint32_t events_frame(struct events *events, struct frame frame);
/* The frames go from the leaf to the root, and so the kernel's come first. */
uint32_t events_stack(struct events *events, const uint32_t *frames, size_t count);
/* The object's `path` is copied, and may be NULL for "". */
uint32_t events_object(struct events *events, struct trace_object object);

/* The cgroup's path is copied. */
uint32_t events_limit(struct events *events, struct limit limit);

/* Threads. The source sets their pid, parent and flags itself, through events_trace(). */

/* A new thread is a target until it is given another role. */
uint32_t events_add_thread(struct events *events, uint32_t tid);
void events_set_role(struct events *events, uint32_t thread, enum thread_role role);
/* The name holds from the next event on, so rename first and then give the event that showed it. */
void events_rename(struct events *events, uint32_t thread, uint32_t name);
/* The thread has had this name all along. */
void events_rename_from_start(struct events *events, uint32_t thread, uint32_t name);
/* The stack with which the thread left its CPU, or 0 if it is on one. */
uint32_t events_present_stack(struct events *events, uint32_t thread);
/* Says late what the thread's latest sleep was on. */
void events_set_object(struct events *events, uint32_t thread, uint32_t object);
/* The thread is only followed, from its last change of state on. */
void events_stop_targeting(struct events *events, uint32_t thread);
/* The thread ends now, with no switch. If it is asleep, it was never woken. */
void events_end(struct events *events, uint32_t thread);
/* The thread is in this process of the trace's from now on. */
void events_set_process(struct events *events, uint32_t thread, uint32_t process);
/* An exec gives a thread the id of its process's leader. */
void events_set_tid(struct events *events, uint32_t thread, uint32_t tid);

/* The next three are for a source that knows threads only by their ids, which get reused. */

/* The living thread with this id. One is added if there is none. Id 0 gives THREAD_IDLE. */
uint32_t events_thread_of_tid(struct events *events, uint32_t tid);
/* The same for a fork: an earlier thread with this id is taken to have exited unseen. */
uint32_t events_new_thread_of_tid(struct events *events, uint32_t tid);
/* An exec moved the thread of `old_tid` to `tid`. Call this before that event's events_seen(). */
void events_move_tid(struct events *events, uint32_t old_tid, uint32_t tid);

/* Events. */

void events_switch(struct events *events, const struct event_switch *event);
void events_wake(struct events *events, const struct event_wake *event);
void events_sample(struct events *events, uint64_t time_ns, uint32_t thread, uint32_t stack);
void events_throttle(struct events *events, const struct event_throttle *event);
/* A thread had a CPU until `end_ns`, which may be in the past, and no switch says so. */
void events_turn(struct events *events, uint64_t end_ns, uint32_t cpu, uint32_t thread);
/* Any other event shows that `thread` was on a CPU. With THREAD_IDLE it only moves the clock. */
void events_seen(struct events *events, uint64_t time_ns, uint32_t thread);
/* Nothing is known of `thread` from its last change of state until its next event. */
void events_lost(struct events *events, uint32_t thread);
/* The same for every thread whose last change of state came before `time_ns`. */
void events_lost_before(struct events *events, uint64_t time_ns);
