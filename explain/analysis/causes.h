/*
 * A cause is an activity at which chains end, with the time that those chains stand for. Activities
 * that differ only in details are one cause. So all CPU samples of a thread are weighed together,
 * as are the many kernel stacks of one fsync.
 */
#pragma once

#include "explain/analysis/hot_spots.h"
#include "explain/analysis/party.h"
#include "explain/analysis/share_ids.h"
#include "explain/analysis/shares.h"
#include "trace/waits/wait_site.h"

/* What the thread at the end of a chain was doing. */
struct activity {
	enum chain_end end;
	const char *thread;
	const char *program;       /* of the client if there is one, else of `thread`; or NULL */
	struct wait_site site;     /* if it slept; on a CPU, only its `reason` */
	uint32_t flags;            /* as in struct far_end */
	const struct limit *limit; /* or NULL */
	const struct trace_object *callee; /* the socket on which it awaited an answer, or NULL */
	/*
	 * A kernel thread works for a client: the last user thread of the chain. These are the
	 * client's name and where it waited. `client` is NULL if there is none.
	 */
	const char *client;
	struct wait_site client_site;
};

/* Its strings come from share_ids_keep(), so they can be compared by address. */
struct cause {
	uint32_t id;

	/* These tell one cause from another. */
	enum chain_end end;
	enum reason reason;
	const struct limit
		*limit; /* with a reason that is a throttle, unless it is from folded lines */
	const struct trace_object *callee; /* with REASON_CALL */
	const char *thread, *program;
	const char *client;    /* the user thread that a kernel thread worked for, or NULL */
	struct call_path path; /* where the client slept if there is one, else where `thread` did */
	bool is_nap;           /* the timer that ended it was the whole point of the sleep */
	bool is_stuck;         /* see SPAN_STUCK */

	/* What the sleep in `path` was for. The label may be NULL. */
	enum wait_class class;
	const char *label;

	uint32_t activity; /* see causes_activity_id() */
	uint64_t ns;
	uint64_t others_ns; /* the part of `ns` that other threads spent waiting for it */
	uint64_t own_ns;    /* how long its threads did this, whether or not anyone waited */
	struct shares stacks;
	struct shares client_stacks;
	struct shares jobs;         /* by the trace's id */
	struct shares objects;      /* what it slept on */
	struct shares cpu_holders;  /* by actor: who had the CPU that it waited for */
	struct shares routes;       /* how the critical path led here */
	struct hot_spots hot_spots; /* if it was running */

	/* These are from witnesses, and are empty if it has none. */
	struct party who;
	const char *kernel_thread; /* with a client, the real name of `thread` in one of them */
	struct shares processes;   /* by the trace's id */
};

/* The thread that a cause is told about. */
static inline const char *cause_subject(const struct cause *cause)
{
	return cause->client ?: cause->thread;
}

/* Whether two causes, which may be of different explanations or traces, read the same. */
bool causes_are_alike(const struct cause *a, const struct cause *b);

/* Set `stacks`; the rest starts as zeroes. */
struct causes {
	const struct stacks *stacks;
	struct share_ids ids;
	struct interner keys;
	VEC(struct cause *) by_id;  /* some items are NULL */
	VEC(struct cause *) ranked; /* those that have any time, the largest first */
	uint64_t total_ns;
};

/* Returns the cause of an activity, and adds it with no time if it is new. */
struct cause *causes_find(struct causes *causes, const struct activity *activity);
/*
 * Returns an id for what the thread itself did, which is the same whichever client it worked for.
 */
uint32_t causes_activity_id(struct causes *causes, const struct activity *activity);
void causes_add(struct causes *causes, struct cause *cause, uint32_t stack, uint64_t ns);
/*
 * Fills in `ranked`, the hot spots and the source lines, and ranks all shares. Nothing may be added
 * afterwards.
 */
void causes_rank(struct causes *causes);
void causes_deinit(struct causes *causes);

/* Returns the time of the ranked causes behind which the trace shows nothing. */
uint64_t causes_unexplained_ns(const struct causes *causes);
