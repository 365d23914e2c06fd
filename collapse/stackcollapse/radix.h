/*
 * A radix sort for items whose keys are long and share long beginnings, as stacks do. It sorts all
 * items by the first 64-bit word of their keys, then each run of equal ones by the second word, and
 * so on. So a shared beginning is read once for each item, and not once for each comparison.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct radix_item {
	uint64_t word; /* the word of the key that is being sorted by */
	const void *key;
	uint32_t size, id; /* for the caller's use */
};

/*
 * Sets each item's `word` to word number `depth` of its key. That must be 0 if the key has ended
 * before it, and otherwise must not be 0.
 */
typedef void radix_fetch(const void *context, struct radix_item *items, size_t count, size_t depth);

void radix_sort(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context);

struct radix_cuts {
	VEC(size_t) at; /* where blocks start, from the count of items down to 0 */
};

/*
 * Sorts only far enough to cut the items into blocks of about `block_size`. Sorting each block on
 * its own then sorts them all, so threads can share that work.
 */
void radix_cut(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context,
	       size_t block_size, struct radix_cuts *cuts);
