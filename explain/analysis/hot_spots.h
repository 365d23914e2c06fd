/* Where CPU time went: its samples, summed by the user's own innermost function. */
#pragma once

#include "explain/analysis/shares.h"
#include "trace/waits/wait_site.h"

struct hot_spot {
	/*
	 * `own` is what all its samples have in common, or else their leaf is. The leaf is
	 * SAMPLE_NO_STACK if it is `own` itself or none has most of the time. `source` is the line
	 * with the most time.
	 */
	struct sample_site site;
	uint64_t ns;
};

struct hot_spots {
	VEC(struct hot_spot) ranked; /* the largest first */
	uint64_t whole_ns;           /* the time that they are shares of */
};

/* `samples` divides `total_ns` by stack. The caller frees `ranked`. */
struct hot_spots hot_spots_find(const struct stacks *stacks, const struct shares *samples,
				uint64_t total_ns);
