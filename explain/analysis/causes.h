/*
 * Where chains end. Ends that would be told in the same words are one cause, so that a thread's
 * CPU samples, or the kernel stacks of one fsync, are weighed together.
 */
#pragma once

#include "explain/analysis/shares.h"
#include "explain/rules/wait_site.h"

enum ending {
	ENDING_RUNNING,
	ENDING_RUNNABLE,
	ENDING_TIMER,
	ENDING_DISK,
	ENDING_NETWORK,
	ENDING_INTERRUPT,
	ENDING_NEVER_WOKEN,
	ENDING_WAKER_UNKNOWN,
	ENDING_UNTRACED,
	ENDING_DEADLOCK,
	ENDING_UNTOLD, /* a folded line that stops at a stack */
	ENDING_COUNT,
};

/* "cpu", "runqueue", "timer", "disk", "network", "interrupt" or "unknown". */
const char *ending_kind(enum ending ending);
/* Of a folded line's last label, which may be NULL. */
enum ending ending_of_label(const char *label);

/* What a thread at the end of a chain was at. */
struct activity {
	enum ending ending;
	const char *thread;
	struct place place; /* of a sleep */
	/* If `thread` is the kernel's: the last user thread of the chain and its sleep, or NULL. */
	const char *client;
	struct place client_place;
};

/* Texts are raw, and ids of texts are those of struct causes. */
struct cause {
	uint32_t id;
	enum ending ending;
	const char *thread;
	const char *subject; /* `thread`, or the user thread that it worked for */
	const char *doing;   /* follows "SUBJECT was": "waiting for the disk in fsync under save" */
	const char *gist;    /* the same without the outer caller */
	uint32_t activity;   /* the same for every client: see causes_activity() */

	uint64_t ns;
	uint64_t others_ns; /* the part of that which other threads spent waiting for it */
	uint64_t own_ns;    /* how long its threads did this, waited for or not */
	struct shares stacks;
	struct shares objects, holders; /* by text: what it slept on; who had the CPU */
	struct shares routes;           /* by text: how the critical path led here */
};

/* Set `stacks`; the rest starts as zeroes. */
struct causes {
	const struct stacks *stacks;
	struct interner texts, keys;
	VEC(struct cause *) by_id;  /* item 0 is NULL */
	VEC(struct cause *) ranked; /* those with any time, the largest first */
	uint64_t total_ns;
};

struct cause *causes_find(struct causes *causes, const struct activity *activity);
/* An id for the activity, its client aside. */
uint32_t causes_activity(struct causes *causes, const struct activity *activity);
void causes_add(struct causes *causes, struct cause *cause, uint32_t stack, uint64_t ns);
/* Fills `ranked`, and ranks all shares. */
void causes_rank(struct causes *causes);
void causes_deinit(struct causes *causes);

static inline const char *causes_text(const struct causes *causes, uint32_t text)
{
	return interned_string(&causes->texts, text);
}

/* A copy that lives as long as `causes`. */
static inline const char *causes_keep(struct causes *causes, const char *text)
{
	return causes_text(causes, intern_string(&causes->texts, text));
}
