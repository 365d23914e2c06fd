/* Divides an amount of time over things that have ids. The id 0 stands for "not known". */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct portion {
	uint32_t id;
	uint64_t ns;
};

/* All zeroes is an empty one. */
struct shares {
	VEC(struct portion) portions;
	struct map positions; /* from an id to the index of its portion, plus 1 */
};

void shares_add(struct shares *shares, uint32_t id, uint64_t ns);
/* Puts the largest portion first, and equal ones by id. Nothing may be added afterwards. */
void shares_rank(struct shares *shares);
void shares_deinit(struct shares *shares);

/*
 * The following need ranked shares. This returns the largest portion, or zeroes if there is none.
 */
static inline struct portion shares_top(const struct shares *shares)
{
	return shares->portions.count ? shares->portions.items[0] : (struct portion){ 0 };
}

/* Returns the largest portion whose id is not 0, or zeroes if there is none. */
struct portion shares_top_known(const struct shares *shares);
/* Returns the time of one id, which is 0 if it has no portion. */
uint64_t shares_ns_of(const struct shares *shares, uint32_t id);
