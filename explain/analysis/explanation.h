/* An explanation as data. Ids of texts are those of its causes; stacks are the trace's. */
#pragma once

#include "explain/analysis/causes.h"
#include "explain/analysis/deadlock.h"
#include "explain/analysis/explain.h"
#include "explain/analysis/sleeps.h"

/* The waits of target threads that would be told in the same words. */
struct wait {
	bool for_cpu;
	struct place place; /* unless for_cpu */
	uint64_t ns, count, p50_ns, p99_ns, longest_ns;
	/* How many threads were in it at once, while any was; for a mutex, on the same one. */
	double queue_mean;
	uint32_t queue_max;
	struct shares stacks;
	struct shares threads, objects; /* by text */
	struct shares wakers;           /* by text: who ended it, or who had the CPU */
	struct shares owners;           /* by tid: who had the mutex, where no one unlocked it */
	struct shares ends;             /* by cause */
	struct shares handed_ends;      /* the same, but only where another thread ended the wait */
};

struct explanation {
	const struct trace *trace;
	struct explain_options options;
	struct selection selection;
	struct places places;
	bool *kernel_names; /* by the trace's name: whether it is a kernel thread's */

	/* Whether the causes divide a command's wall time, and not the waits of all threads. */
	bool of_command;
	uint64_t from_ns, to_ns;
	struct causes causes;
	deadlock_vec deadlocks;

	/* Unless of_command. */
	VEC(struct wait) waits; /* the largest first */
	uint64_t running_ns, idle_ns;
	uint32_t threads;
	struct shares idle_places;     /* by text */
	struct shares running_threads; /* by text */
};

static inline const char *explanation_text(const struct explanation *explanation, uint32_t text)
{
	return causes_text(&explanation->causes, text);
}

static inline uint32_t explanation_intern(struct explanation *explanation, const char *text)
{
	return intern_string(&explanation->causes.texts, text);
}

/* As folded lines print it. */
static inline const char *explanation_name(const struct explanation *explanation, uint32_t name)
{
	return name ? explanation->trace->names.items[name].merged : "[unknown]";
}

/* The name of `thread` in a span of its own, which may be NULL. */
uint32_t explanation_name_in(const struct explanation *explanation, uint32_t thread,
			     const struct span *span);
/* What a span that no thread woke says. */
struct activity explanation_activity(struct explanation *explanation, uint32_t name,
				     const struct span_kind *kind);
/* The text of who had the CPU that a runnable span waited for, or 0. */
uint32_t explanation_holder(struct explanation *explanation, const struct thread *thread,
			    const struct span *span);
/* The text of an object, or 0. */
uint32_t explanation_object(struct explanation *explanation, uint32_t object);

/* The two ways to fill in the causes. */
void explain_command(struct explanation *explanation);
void explain_waits(struct explanation *explanation);
void wait_deinit(struct wait *wait);
