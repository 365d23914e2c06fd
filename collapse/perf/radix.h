/* Sorts items whose keys are long and share long beginnings, as stacks do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
