/*
 * A binary heap that gives the entry with the least key first. All zeroes is an empty one. For the
 * greatest first, store the complement of each key. Entries with equal keys come in an order that
 * only the sequence of calls decides.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct heap_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct heap {
	VEC(struct heap_entry) entries;
};

void heap_push(struct heap *heap, struct heap_entry entry);
/* Removes the first entry and adds `entry`, at the cost of one of the two. */
void heap_replace_first(struct heap *heap, struct heap_entry entry);
void heap_remove_first(struct heap *heap);
void heap_deinit(struct heap *heap);

/* The entry with the least key, or NULL. It moves when the heap changes. */
static inline const struct heap_entry *heap_first(const struct heap *heap)
{
	return heap->entries.count ? heap->entries.items : NULL;
}

/* Empties the heap and keeps its memory. */
static inline void heap_clear(struct heap *heap)
{
	heap->entries.count = 0;
}
