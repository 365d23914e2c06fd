/*
 * Sorts the sleeps of a trace by where they were, and gathers what the idle rule needs to know of
 * each place. Threads' names play no part.
 */
#pragma once

#include "trace/waits/sleeps.h"

enum {
	WORDS_PER_CONDITION =
		2 /* the waiters of one glibc condition alternate between two futexes */
};

/* Time for and against a place's being idle. */
struct votes {
	uint64_t idle_ns, real_ns;
	uint32_t count;
};

/*
 * One stack of user frames, in all threads of one job or, where that is not known, of one process.
 */
struct place {
	uint32_t depth; /* of that stack */
	uint32_t threads;
	uint32_t spare_threads; /* those that slept here through the whole trace */
	uint64_t woken_sleeps;  /* how many sleeps a thread ended */
	uint64_t timed_ns;      /* the time in sleeps that a timer ended */
	uint32_t objects[WORDS_PER_CONDITION];
	bool many_objects; /* they slept on more objects than one condition has */

	/* The rest is the idle rule's. */
	struct votes votes;
	uint64_t sleeps_seen;
	uint64_t awaited_ns; /* for how long waits that are not idle waited for timed sleeps here */
	bool is_inside_request;
};

/* One thread's sleeps in one place. */
struct visitor {
	uint32_t place, thread;
	enum wait_class class;
	bool was_woken; /* by a thread, ever */
	uint32_t sleeps, sleeps_after_work;

	/* The rest is the idle rule's. */
	struct votes votes;
	bool is_idle;
};

struct sleep_places {
	VEC(struct place) places;     /* from 1 */
	VEC(struct visitor) visitors; /* from 1 */
	struct map visitor_by_kind;   /* by thread and span kind */
	struct map visitor_by_place;  /* by thread and place */
};

void sleep_places_find(struct sleep_places *places, const struct trace *trace,
		       struct wait_sites *sites);
void sleep_places_deinit(struct sleep_places *places);

/* For a span that is no sleep, this is item 0. */
static inline struct visitor *sleep_places_visitor(const struct sleep_places *places,
						   uint32_t thread, const struct span *span)
{
	return &places->visitors
			.items[map_get(&places->visitor_by_kind, map_pair(thread, span->kind))];
}

static inline struct place *sleep_places_place(const struct sleep_places *places, uint32_t thread,
					       const struct span *span)
{
	return &places->places.items[sleep_places_visitor(places, thread, span)->place];
}
