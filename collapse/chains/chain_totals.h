/*
 * A thread's running totals by chain. Each sleeper behind it sets a mark, and later asks what was
 * added since. That costs the distinct chains added, however long it was and however many ask.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

struct share {
	uint32_t chain;
	uint64_t ns;
};

/* A chain may occur more than once. */
typedef VEC(struct share) share_vec;

/* A total as it stood at every mark after the previous step's, up to this one. */
struct tally_step {
	uint64_t mark, ns;
};

struct tally_total {
	uint32_t chain;
	uint32_t newer, older; /* a list by latest change, of indexes plus 1 */
	uint64_t ns;
	struct tally_step last;
	VEC(struct tally_step) earlier;
};

struct tally_mark {
	uint64_t mark;
	bool open;
};

/* All zeroes is an empty one. */
struct tally {
	VEC(struct tally_total) totals;
	struct map index; /* of `totals` by chain, once they are too many to search */
	uint32_t newest;
	VEC(struct tally_mark) marks; /* in order; closed ones linger */
	size_t open_marks;
	uint64_t last_mark;
};

void tally_deinit(struct tally *tally);

uint64_t tally_open_mark(struct tally *tally);
void tally_close_mark(struct tally *tally, uint64_t mark);

/* Needs an open mark: without one, nobody will ask. */
void tally_add(struct tally *tally, uint32_t chain, uint64_t ns);
/* Appends to `shares` what was added since an open mark. */
void tally_since(const struct tally *tally, uint64_t mark, share_vec *shares);
