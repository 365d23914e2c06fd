/*
 * The answer: which of an explanation's findings its first paragraph states. The rest of
 * the screen and the suggested command follow the same choice.
 */
#pragma once

#include "explain/analysis/deadlocks.h"
#include "explain/analysis/witness.h"

/* The first of these that applies is the answer. */
enum answer_kind {
	ANSWER_DEADLOCK,
	ANSWER_STUCK,    /* threads waited for good, and the trace leads to no one who is at work */
	ANSWER_BUSY,     /* the threads spent far longer on a CPU than they waited */
	ANSWER_QUIET,    /* they did little but wait for work */
	ANSWER_ALL_IDLE, /* every wait that passes the filters is idle */
	ANSWER_NONE_PASSES,   /* no wait passes the filters */
	ANSWER_NO_WAITS,      /* there are no filters, and no thread waited */
	ANSWER_COMMAND_CAUSE, /* the largest cause on a command's critical path */
	ANSWER_WAIT_CAUSE,    /* the largest cause of the waits of all threads */
	ANSWER_KIND_COUNT,
};

enum {
	ANSWER_MAX_PARTS = 3
};

/* One thing that the answer says a party was doing. */
struct answer_part {
	const struct cause *cause;
	/*
	 * The time of that cause, but only behind the answer's wait and in its job, if it has
	 * those.
	 */
	uint64_t ns;
	struct party who; /* only for ANSWER_STUCK, whose parts are not all one party's */
	struct party
		holder; /* who had the CPU or the lock, where the chain does not go on through it */
};

struct answer {
	enum answer_kind kind;
	struct answer_part parts[ANSWER_MAX_PARTS]; /* the largest first */
	size_t part_count;                          /* 0 unless the kind is about a cause */
	size_t stuck_places; /* for ANSWER_STUCK: how many there are in all */

	/*
	 * The wait through which the cause held others up, or NULL if it mostly held up its own
	 * thread.
	 */
	const struct wait *wait;
	const struct wait *focus; /* the wait to look closer at, or NULL */
	uint32_t job;             /* the one that has most of the first part's time, or 0 */
	struct way way;           /* its hops are those worth telling */

	struct party go_program; /* one whose goroutines the trace does not have */
	bool is_inside_go;       /* so the rest tells only of its scheduler's threads */
};
