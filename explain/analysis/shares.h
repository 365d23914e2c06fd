/* Time, divided over things that have ids. All zeroes is an empty one. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct portion {
	uint32_t id;
	uint64_t ns;
};

struct shares {
	VEC(struct portion) portions;
	struct map positions; /* by id: the index plus 1 */
};

void shares_add(struct shares *shares, uint32_t id, uint64_t ns);
/* Puts the largest first. Nothing is added afterwards. */
void shares_rank(struct shares *shares);
void shares_deinit(struct shares *shares);

/* Once ranked: the largest, or zeroes. */
static inline struct portion shares_top(const struct shares *shares)
{
	return shares->portions.count ? shares->portions.items[0] : (struct portion){ 0 };
}

/* Once ranked: the largest whose id is not 0, or zeroes. */
struct portion shares_top_known(const struct shares *shares);
