/*
 * Chooses the answer: which of an explanation's findings its first paragraph states. The rest of
 * the screen and the suggested command follow the same choice.
 */
#pragma once

#include "explain/analysis/explanation.h"

/* The first of these that applies is the answer. */
enum answer_kind {
	ANSWER_DEADLOCK,
	ANSWER_BUSY,          /* the threads spent far longer on a CPU than they waited */
	ANSWER_QUIET,         /* they did next to nothing but wait for work */
	ANSWER_ALL_IDLE,      /* every wait that passes the filters is idle */
	ANSWER_NONE_PASSES,   /* no wait passes the filters */
	ANSWER_NO_WAITS,      /* there are no filters, and no thread waited */
	ANSWER_COMMAND_CAUSE, /* the largest cause on a command's critical path */
	ANSWER_WAIT_CAUSE,    /* the largest cause of the waits of all threads */
};

/* How the threads that waited depended on the thread of the largest cause. */
enum answer_relation {
	RELATION_SAME_THREAD, /* mostly, the thread that waited is the cause's own */
	RELATION_SENDS_DATA,  /* the cause's thread sent the data that they waited for */
	RELATION_HOLDS_LOCK,  /* it released the lock that they waited for */
	RELATION_BEHIND,      /* it was somewhere along their chains */
};

enum {
	ANSWER_MAX_CAUSES = 3
};

struct answer {
	enum answer_kind kind;
	/* The largest cause, and then those of the same thread that come near it. */
	const struct cause *causes[ANSWER_MAX_CAUSES];
	size_t cause_count; /* 0 unless the kind is about a cause */

	/* The rest is for ANSWER_WAIT_CAUSE. */
	const struct wait *wait; /* the one that the largest cause explains the most time of */
	enum answer_relation relation;
	bool among_namesakes; /* all threads that waited have the same name as the cause's thread */
};

/* The result points into the explanation. */
struct answer answer_choose(const struct explanation *explanation);
