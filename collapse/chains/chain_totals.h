/*
 * A thread's running totals of time by chain. Each sleeper that waits for the thread sets a mark,
 * and later asks what has been added since that mark. The answer costs one step for each different
 * chain that was added, however long the sleep was and however many sleepers ask.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

/* Some time, and the chain that explains it. */
struct share {
	uint32_t chain;
	uint32_t run; /* of the current waker path: hops that go in front of `chain`; or 0 */
	uint64_t ns;
};

/* A chain may occur more than once. */
typedef VEC(struct share) share_vec;

/* The value that a total had at `mark`, and at all marks back to that of the snapshot before. */
struct total_snapshot {
	uint64_t mark, ns;
};

struct chain_total {
	uint32_t chain;
	/* The totals form a list in the order of their last snapshots. These are indexes plus 1. */
	uint32_t newer, older;
	uint64_t ns;
	/* A snapshot is taken when the total first changes after a mark. */
	struct total_snapshot last;
	VEC(struct total_snapshot) earlier;
};

struct totals_mark {
	uint64_t mark;
	bool open;
};

/* All zeroes is an empty one. It forgets its totals whenever the last open mark is closed. */
struct chain_totals {
	VEC(struct chain_total) all;
	struct map index;              /* of `all` by chain, once they are too many to search */
	uint32_t newest;               /* where the list starts */
	VEC(struct totals_mark) marks; /* in order; closed ones are only removed now and then */
	size_t open_marks;
	uint64_t last_mark;
};

void chain_totals_deinit(struct chain_totals *totals);

uint64_t chain_totals_open_mark(struct chain_totals *totals);
void chain_totals_close_mark(struct chain_totals *totals, uint64_t mark);

/* Call it only while a mark is open. Without one, nobody would ever ask for this time. */
void chain_totals_add(struct chain_totals *totals, uint32_t chain, uint64_t ns);
/* Appends to `shares` what has been added since a mark that is still open. */
void chain_totals_since(const struct chain_totals *totals, uint64_t mark, share_vec *shares);
