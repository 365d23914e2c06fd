/*
 * An explanation holds all the findings about one trace, as data. explain_trace() makes one, and
 * explain/render/ puts it into words. Its stacks are ids of the trace's; for the ids in its other
 * shares, see `causes.ids`.
 */
#pragma once

#include "collapse/chains/far_ends.h"
#include "explain/analysis/answer.h"
#include "explain/analysis/full_pool.h"
#include "explain/analysis/request_findings.h"
#include "explain/analysis/running_time.h"
#include "explain/analysis/wait_stats.h"
#include "explain/options.h"
#include "explain/rules/idle.h"

/* All the times that target threads waited for the same thing in the same place. */
struct wait {
	uint32_t number; /* as witnesses have it */
	bool for_cpu;
	const struct limit *limit; /* if it is for a CPU that a quota withheld; else NULL */
	struct wait_site site;     /* unless for_cpu */
	uint64_t ns;
	struct wait_stats stats;
	struct shares stacks, objects;
	struct shares threads;       /* by actor: who waited */
	struct shares wakers;        /* by actor: who ended the wait, unless for_cpu */
	struct shares cpu_holders;   /* by actor: who had the CPU, if for_cpu */
	struct shares owners;        /* by tid: who held the mutex, where it was never unlocked */
	struct shares causes;        /* by cause id: where the chains of the wait end */
	struct shares others_causes; /* the part of `causes` that was other threads' doing */
	struct map ns_by_cause_and_job;
};

enum {
	MOST_LONGEST_WAITS = 5
};

/* One thread's one wait. */
struct longest_wait {
	uint64_t start_ns, ns;
	uint32_t thread, wait;     /* the latter is its number */
	const struct cause *cause; /* or NULL */
};

struct explanation {
	const struct trace *trace;
	struct explain_options options;
	struct selection selection;

	/* Whether the causes divide a command's wall time, and not the waits of all threads. */
	bool of_command;
	uint64_t from_ns, to_ns;
	struct causes causes;
	deadlock_vec deadlocks;
	witness_vec witnesses;
	struct answer answer;
	struct full_pool full_pool;
	struct request_findings requests;
	/* If its causes divide a band of requests, the explanation that this is a part of. */
	const struct explanation *whole;

	/* These are empty for a command. */
	VEC(struct wait) waits;                                /* the largest first */
	struct longest_wait longest_waits[MOST_LONGEST_WAITS]; /* the rest have no time */
	struct running_time running;
	uint64_t idle_ns;
	bool has_unwoken_helper;      /* an idle wait that may be a hang never ended */
	uint32_t threads, goroutines; /* The latter are among the former. */
	struct shares idle_places;

	/* What the analyses have looked up so far. */
	struct wait_sites sites;
	struct idle *idle;
	bool *kernel_names;        /* by the trace's name: whether it is a kernel thread's */
	uint32_t *actors_of_names; /* by the trace's name, or 0 */
	struct interner end_keys;
	VEC(struct cause *) causes_by_end_key;
	VEC(uint8_t) reasons_by_sample; /* by stack, plus 1 */
	uint64_t witness_steps;
};

/* Returns one with no findings. The trace and what the options point to must outlive it. */
struct explanation *explanation_create(const struct trace *trace,
				       const struct explain_options *options);
/* The same for a band of requests. `trace` is that of the lanes. */
struct explanation *explanation_create_part(const struct explanation *whole,
					    const struct trace *trace);
/* Takes NULL too. */
void explanation_destroy(struct explanation *explanation);

static inline uint64_t explanation_length_ns(const struct explanation *explanation)
{
	return explanation->to_ns - explanation->from_ns;
}

const struct wait *explanation_wait(const struct explanation *explanation, uint32_t number);

/* Returns one of the trace's names as folded lines print it. */
static inline const char *explanation_name(const struct explanation *explanation, uint32_t name)
{
	return name ? explanation->trace->names.items[name].merged : "[unknown]";
}

/* Returns the trace's name that `thread` had in one of its spans, or its last if `span` is NULL. */
uint32_t explanation_name_in(const struct explanation *explanation, uint32_t thread,
			     const struct span *span);
/* Returns the idle rule for the trace, which is worked out when it is first needed. */
const struct idle *explanation_idle(struct explanation *explanation);

/*
 * Fills in what the last thread of a chain was doing at its moment. Returns until when that holds.
 */
uint64_t explanation_describe_end(const struct explanation *explanation, struct far_end *end,
				  const struct appearance *last);
struct activity explanation_activity(struct explanation *explanation, const struct far_end *end);
/* Returns the cause of a far end, which is added with no time if it is new. */
struct cause *explanation_cause_of(struct explanation *explanation, const struct far_end *end);
/* Does the same, and adds the far end's time to it. */
struct cause *explanation_add_end(struct explanation *explanation, const struct far_end *end);

/* These turn a name or an object of the trace's into an id for shares. */
uint32_t explanation_actor(struct explanation *explanation, uint32_t name);
uint32_t explanation_object(struct explanation *explanation, uint32_t object);
/* Returns the actor that had the CPU which a runnable span waited for, or 0. */
uint32_t explanation_cpu_holder(struct explanation *explanation, const struct thread *thread,
				const struct span *span);
