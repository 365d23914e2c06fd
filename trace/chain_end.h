/*
 * The ways in which a chain can end. One table, in chain_end.c, holds all that folded lines,
 * explanations and pictures need to know about each. To add an end, give it a name here and a row
 * there.
 */
#pragma once

#include <stdbool.h>

enum chain_end {
	/* No end is known here: the chain goes on through a waker, or its line stops early. */
	CHAIN_END_NONE,
	CHAIN_END_RUNNING,
	CHAIN_END_RUNNABLE,
	CHAIN_END_WAKER_UNKNOWN,
	CHAIN_END_TIMER,
	CHAIN_END_DISK,
	CHAIN_END_NETWORK,
	CHAIN_END_INTERRUPT, /* one that no frame tells more about */
	CHAIN_END_NEVER_WOKEN,
	CHAIN_END_UNTRACED,
	CHAIN_END_DEADLOCK, /* a finding of `explain`, which no folded line shows */
	CHAIN_END_COUNT,
};

/* Ends of one family are printed alike and drawn in one colour. */
enum chain_end_family {
	CHAIN_FAMILY_NONE,
	CHAIN_FAMILY_CPU,
	CHAIN_FAMILY_RUN_QUEUE,
	CHAIN_FAMILY_INTERRUPT, /* in a folded line, a wake stack comes before its label */
	CHAIN_FAMILY_UNKNOWN,
};

enum {
	CHAIN_END_MAX_FRAMES = 3
};

struct chain_end_info {
	const char *label; /* the last frame of a folded line, as "[irq:block]"; or NULL */
	enum chain_end_family family;
	const char *kind;  /* its name in JSON, as "disk"; several ends are "unknown" */
	const char *gloss; /* what a picture writes before the label, or "" */
	const char *state; /* completes "THREAD was ...", or is "" */
	const char *waker; /* completes "woken by ..."; NULL unless it ends a sleep */
	/* The kernel frames that tell an interrupt of this kind, as frame_matches() takes them. */
	const char *frames[CHAIN_END_MAX_FRAMES];
};

extern const struct chain_end_info chain_ends[CHAIN_END_COUNT];

static inline bool chain_end_is_interrupt(enum chain_end end)
{
	return chain_ends[end].family == CHAIN_FAMILY_INTERRUPT;
}

/* For folded lines from a file. Any other frame, and NULL, gives CHAIN_END_NONE. */
enum chain_end chain_end_of_label(const char *label);
/* The kind of interrupt that a kernel frame of a wake stack tells, or CHAIN_END_NONE. */
enum chain_end chain_end_of_interrupt_frame(const char *function);
