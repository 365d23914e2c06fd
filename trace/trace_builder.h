/* The inside of `struct events`, for the files that make a trace. Sources use trace/events.h. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "trace/events.h"

/* Where a thread's timeline has got to. Its open span joins the thread's spans when it ends. */
struct track {
	struct span_kind open;
	uint64_t open_ns;
	uint64_t last_ns;                     /* of its latest event */
	uint64_t target_ns;                   /* from when its untraced time counts */
	uint64_t early_wake_ns;               /* see `woken_early` */
	uint32_t last_kinds[SPAN_ASLEEP + 1]; /* by state: the next is likely the same */
	uint32_t role;
	uint32_t joined; /* the thread that it turned out to be, after an exec */
	bool begun, switched_out;
	bool woken_early; /* woken while still running, and perhaps switched out since */
};

/* What a wake's stack says, and the part of it that belongs to the wake. */
struct verdict {
	uint32_t stack;
	enum wake_source source;
	bool known;
};

struct span_place {
	uint32_t thread, span;
};

struct events {
	struct trace *trace;
	bool begun, any_joined;
	VEC(struct track) tracks; /* by thread */
	struct map thread_of_tid;
	VEC(uint32_t) thread_on_cpu;
	struct interner names;
	struct interner objects;
	struct map kinds;
	VEC(uint8_t) frame_roles;     /* by frame */
	VEC(struct verdict) verdicts; /* by stack, twice: for threads and for the idle task */
	/* Sleeps whose wake was no event of the waker's timeline, which may contradict it. */
	VEC(struct span_place) unvouched;
	uint32_t not_started_stack;
	struct buf text;
	VEC(uint32_t) frames;
};

uint32_t builder_kind(struct events *events, const struct span_kind *kind);
struct verdict builder_judge_wake(struct events *events, uint32_t stack, bool by_idle_task);

/* Ends a thread's timeline with the trace, as for one whose end was not seen. */
void timeline_finish(struct events *events, uint32_t thread);
/* Makes `later`, which began after the last event of the running `thread`, the rest of it. */
bool timeline_join(struct events *events, uint32_t thread, uint32_t later);

/* Fills in the `merged` of each name. */
void merge_numbered_names(struct trace *trace);
