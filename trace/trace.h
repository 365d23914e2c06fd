/*
 * A trace says what every thread did, and when. Every input that has events is read into one (see
 * sources/load.h), and it does not change afterwards. Times are on the input's own clock.
 *
 * Each thread has a timeline, which is a run of spans without gaps. In each span the thread was
 * running, waiting for a CPU, asleep or untraced. A sleep that a thread ended names that waker.
 * Whatever the input, following wakers from any thread at any one time never leads in a circle.
 */
#pragma once

#include "base/map.h"
#include "trace/chain_end.h"
#include "trace/object.h"
#include "trace/process.h"
#include "trace/sleep_rules.h"
#include "trace/sockets.h"
#include "trace/stacks.h"

/* Threads count from 1. These two may stand where a thread is expected, but have no timeline. */
#define THREAD_IDLE 0
#define THREAD_UNKNOWN UINT32_MAX

#define CPU_UNKNOWN UINT32_MAX

/* Two sleeps are never one wait if they are more spans apart than this. */
#define SPANS_TO_NEXT_SLEEP 64

enum span_flag {
	SPAN_TARGET = 1,       /* its thread was a target, so its time lands in a folded line */
	SPAN_PREEMPTED = 2,    /* it is runnable because it lost its CPU, and not after a wake */
	SPAN_CONTINUES = 4,    /* it is runnable, and forms one wait with the sleep before it */
	SPAN_NEVER_WOKEN = 8,  /* it was still asleep when the trace ended */
	SPAN_NOT_STARTED = 16, /* it is the "sleep" before a thread's fork; never SPAN_TARGET */
	SPAN_PIECE = 32, /* it is runnable, and the same wait for a CPU as the span before it */
	SPAN_AFTER_WORK = 64, /* since its last sleep, the thread has woken another or done I/O */

	/* Only trace/joins/ sets the rest, and only on sleeps. */
	SPAN_JOINED = 128,      /* it is one of several that form one wait: see `joined_waits` */
	SPAN_UNENDED = 256,     /* its wait ended only with the trace, or with a fatal signal */
	SPAN_HELD = 512,        /* `other` holds what it waits for, and did not wake it */
	SPAN_DEADLOCKED = 1024, /* following holders from it leads back to it */
	SPAN_POLLS_LOCK = 2048, /* it follows a failed lock call, and `object` is the lock's file */
	SPAN_STUCK = 4096,      /* it is unended, and far longer than such waits otherwise are */

	/*
	 * Only trace/requests/ makes sleeps with these, and they are in no real thread's timeline.
	 */
	SPAN_PUT_ASIDE = 8192,  /* the server had put a request aside, and did nothing for it */
	SPAN_STANDS_IN = 16384, /* it adds no hop: its time is simply that of `other` */
};

/* All that a span has in common with many others, stored once. What does not apply is 0. */
struct span_kind {
	uint8_t state : 2; /* enum span_state */
	/* How a chain that reaches this span ends: CHAIN_END_NONE if it goes on through a waker. */
	uint8_t end : 6;
	char letter;    /* the ps state at the switch-out, or R if it is running */
	uint16_t flags; /* enum span_flag */
	uint32_t name;  /* the thread's name at the switch-out */
	uint32_t stack; /* its stack at the switch-out, if it is asleep or runnable */
	/* The next four describe a sleep. */
	uint32_t wake_stack; /* the wake's stack, without an interrupted bystander's frames */
	uint32_t waker_name; /* the waker's name at the wake, if a thread woke it */
	uint32_t object;     /* what it slept on */
	uint32_t owner_tid;  /* who held that when the sleep began, if it is a mutex */
	union {
		uint32_t cpu;   /* where it ran, if it is running; may be CPU_UNKNOWN */
		uint32_t limit; /* otherwise, the cgroup's limit that held it back, or 0 */
	};
};

/* A span lasts until the next one starts, which may be at once. */
struct span {
	uint64_t start_ns;
	uint32_t kind; /* see span_kind() */
	/*
	 * For a sleep that a thread ended, this is the waker, and with SPAN_HELD the holder. For a
	 * runnable span it is whoever had the CPU, which may be THREAD_IDLE or THREAD_UNKNOWN. For
	 * a running span with no sample, it is the stack that trace/lent_samples.h gave it, or 0.
	 */
	uint32_t other;
};

/*
 * A CPU sample stands for the time since the sample before it, or since the start of its span. The
 * last sample of a span also stands for the rest of that span.
 */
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
	THREAD_RENAMED = 4,   /* it has had more than one name */
	THREAD_GOROUTINE = 8, /* its `tid` is its number in its process */
};

struct interval {
	uint64_t start_ns, end_ns;
};

/* For vec_sort(). */
int interval_compare_starts(const void *left, const void *right);

/* A thread is in a process from this time on. */
struct membership {
	uint64_t since_ns;
	uint32_t process;
};

struct thread {
	uint32_t pid, tid; /* the last that it had, or 0 if they are unknown */
	/* If an exec gave it the leader's id at tid_since_ns, this is the id that it had before. */
	uint32_t first_tid;
	uint64_t tid_since_ns;
	uint32_t parent;       /* the thread that forked it, or 0 */
	uint32_t name;         /* the last that it had */
	enum thread_role role; /* the highest that it had */
	uint32_t flags;        /* enum thread_flag */
	/* They cover the time from the trace's start to end_ns. A ROLE_NAMED thread has none. */
	VEC(struct span) spans;
	uint64_t end_ns;
	VEC(struct sample) samples;
	VEC(struct membership) processes;  /* an exec adds one */
	VEC(struct interval) joined_waits; /* in time order */
};

struct thread_name {
	const char *raw;    /* as the input had it */
	const char *text;   /* as folded lines print it */
	const char *merged; /* the same, or "pool-#" if other names differ only in their digits */
};

/* A cgroup's limit on one resource. Those that it does not have are 0. */
struct limit {
	const char *cgroup; /* its path */
	uint64_t quota_ns, period_ns;
	uint64_t read_bytes, write_bytes, reads, writes; /* each a second */
};

/* The sleep that a thread was in at some time waited for a hold: a lock, or a pipe's far end. */
struct held_wait {
	uint64_t time_ns;
	uint32_t thread, hold;
	uint32_t lock_file; /* an object, if the sleep follows a failed lock call; else 0 */
};

/* A process or a thread that had a hold. One of the two ids is 0. */
struct holder {
	uint32_t hold, pid, tid;
};

struct trace {
	const char *input_name;
	bool from_capture;
	bool hides_goroutines; /* the input has them, and they were left out */
	/* These are "" or 0 where the input does not say. `target` is for people: "pid 812". */
	const char *host, *kernel_release, *target;
	uint64_t start_realtime_ns;
	uint32_t cpus, sample_hz;
	uint32_t command_thread; /* the first thread of `-- COMMAND`, or 0 */

	uint64_t start_ns, end_ns;
	uint64_t events, switches, wakes, samples, lost_events, lost_stacks;
	uint64_t untraced_ns; /* summed over the target threads */
	VEC(char *) notes;    /* what the user should know about the input, a sentence each */

	/* These are indexed by id. Item 0 of each exists, and stands for none. */
	VEC(struct thread) threads;
	VEC(struct thread_name) names;
	VEC(struct trace_object) objects;
	VEC(struct span_kind) kinds;
	VEC(struct limit) limits;
	struct processes processes;
	struct sockets sockets;
	struct stacks stacks;
	struct interner texts; /* owns the strings above */

	VEC(struct held_wait) held_waits;
	VEC(struct holder) holders;
	struct map kinds_by_hash;
	VEC(struct span_kind *) outgrown_kinds; /* earlier arrays of `kinds` */
};

/* Takes NULL too. */
void trace_destroy(struct trace *trace);

/* The flags that tell one cause from another. */
#define SPAN_CAUSE_FLAGS                                                                           \
	(SPAN_UNENDED | SPAN_STUCK | SPAN_DEADLOCKED | SPAN_POLLS_LOCK | SPAN_PUT_ASIDE)

static inline const struct span_kind *span_kind(const struct trace *trace, const struct span *span)
{
	return &trace->kinds.items[span->kind];
}

/* Returns the id of a kind, which is added if it is new. Pointers to other kinds stay good. */
uint32_t trace_add_kind(struct trace *trace, const struct span_kind *kind);
void trace_free_kinds(struct trace *trace);

/* `span` points into the thread's spans. */
static inline uint64_t span_end_ns(const struct thread *thread, const struct span *span)
{
	return span == vec_last(&thread->spans) ? thread->end_ns : span[1].start_ns;
}

/* Whether it is a sleep that a thread ended, so that a chain goes on through `other`. */
static inline bool span_has_waker(const struct trace *trace, const struct span *span)
{
	return span_kind(trace, span)->end == CHAIN_END_NONE;
}

/* Whether it is the thread, or the goroutine, that its program began in. */
static inline bool thread_is_first(const struct thread *thread)
{
	return thread->pid && thread->tid == (thread->flags & THREAD_GOROUTINE ? 1 : thread->pid);
}

static inline uint32_t thread_tid_at(const struct thread *thread, uint64_t time_ns)
{
	return time_ns < thread->tid_since_ns ? thread->first_tid : thread->tid;
}

/* The span that holds `time_ns`, or NULL. */
const struct span *thread_span_at(const struct thread *thread, uint64_t time_ns);
/* The name that the span at `time_ns` has for the thread, or else its last. */
uint32_t thread_name_at(const struct trace *trace, const struct thread *thread, uint64_t time_ns);
/* The process that the thread was in at that time, or 0. */
uint32_t thread_process_at(const struct thread *thread, uint64_t time_ns);
/* When the thread next changed its process after that time, or UINT64_MAX. */
uint64_t thread_next_exec_ns(const struct thread *thread, uint64_t time_ns);
static inline uint32_t thread_job_at(const struct trace *trace, const struct thread *thread,
				     uint64_t time_ns)
{
	return trace->processes.by_id.items[thread_process_at(thread, time_ns)].job;
}

/*
 * The stack of the sample that stands for a moment of a running span, or 0, and until when it does.
 */
uint32_t thread_sample_at(const struct thread *thread, const struct span *span, uint64_t time_ns,
			  uint64_t *until_ns);

/* The whole sleep, or the whole wait for a CPU, that a span is one piece of. */
struct interval trace_whole_span(const struct trace *trace, const struct thread *thread,
				 const struct span *span);
/* The length of the whole wait that a span is part of, from switch-out to switch-in. */
uint64_t trace_wait_ns(const struct trace *trace, const struct thread *thread,
		       const struct span *span);

/* How good the stacks of target threads are. */
struct trace_quality {
	uint64_t asleep_ns;
	uint64_t whole_ns; /* the part of that whose stack is neither missing nor truncated */
	uint64_t frames, unnamed_frames; /* a frame counts once for each sleep that it is in */
	/* The same for the CPU samples of target threads, each of which counts as 1. */
	uint64_t samples, whole_samples, sample_frames, unnamed_sample_frames;
};

struct trace_quality trace_quality(const struct trace *trace);
