/* Sorts items whose keys are long and share long beginnings, as stacks do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct radix_item {
	uint64_t word; /* the sort's own */
	const void *key;
	uint32_t size, id; /* the caller's own */
};

/*
 * Sets each item's `word` to its key's word number `depth`, which is 0 exactly if the key has ended
 * before it.
 */
typedef void radix_fetch(const void *context, struct radix_item *items, size_t count, size_t depth);

void radix_sort(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context);

struct radix_cuts {
	VEC(size_t) at; /* descending, from the count of items to 0 */
};

/* Sorts only so far that each block of about `block_size` items can be sorted on its own. */
void radix_cut(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context,
	       size_t block_size, struct radix_cuts *cuts);
