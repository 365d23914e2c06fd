/* Ranks the places in counted stacks. With no wakes to follow, a place is as far as they tell. */
#pragma once

#include "explain/options.h"
#include "explain/rules/folded_parts.h"

/* The lines of one thread that sleep for the same thing in the same call, or run in one function.
 */
struct counted_place {
	const char *thread; /* or NULL */
	const char *waker;  /* the thread that ended the sleep, if the lines have one; or NULL */
	struct wait_site sleep;    /* if the profile is of time off a CPU */
	struct sample_site sample; /* otherwise */
	bool is_preempted;
	double value;
	struct profile_line heaviest;
};

/* It must not be moved, and the profile must outlive it. */
struct counted_places {
	struct folded_parts parts;
	VEC(struct counted_place) ranked; /* the largest first */
	double total, idle;
};

void counted_places_init(struct counted_places *places, const struct profile *profile,
			 const struct explain_options *options);
void counted_places_deinit(struct counted_places *places);
