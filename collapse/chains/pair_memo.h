/*
 * Remembers a result other than 0 for each pair of ids. All zeroes is an empty one.
 *
 * The engine's inner loops look up one `row` with many different `column`s. In a hash map those
 * entries lie far apart, and the processor cannot predict how many probes each takes. So a small
 * cache stands in front of the map. Each pair has one place in it, and the places of one row are
 * neighbours.
 */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

enum {
	PAIR_MEMO_MAX_CACHE = 1 << 15
};

struct pair_memo_entry {
	uint32_t row, column, result;
};

struct pair_memo {
	struct pair_memo_entry *cache;
	size_t cache_size; /* a power of two */
	struct map all;
};

/* Leaves an empty one. */
static inline void pair_memo_deinit(struct pair_memo *memo)
{
	free(memo->cache);
	map_deinit(&memo->all);
	*memo = (struct pair_memo){ 0 };
}

static inline size_t pair_memo_size(const struct pair_memo *memo)
{
	return memo->all.count;
}

static inline struct pair_memo_entry *pair_memo_place(const struct pair_memo *memo, uint32_t row,
						      uint32_t column)
{
	return &memo->cache[((row * 0x9e3779b9 >> 17) + column) & (memo->cache_size - 1)];
}

/* The result, or 0. */
static inline uint32_t pair_memo_get(struct pair_memo *memo, uint32_t row, uint32_t column)
{
	if (!memo->cache)
		return 0;
	struct pair_memo_entry *entry = pair_memo_place(memo, row, column);
	if (entry->row != row || entry->column != column)
		*entry = (struct pair_memo_entry){ row, column,
						   map_get(&memo->all, map_pair(row, column)) };
	return entry->result;
}

/* Returns `result`. */
static inline uint32_t pair_memo_set(struct pair_memo *memo, uint32_t row, uint32_t column,
				     uint32_t result)
{
	map_slot(&memo->all, map_pair(row, column))->value = result;
	if (!memo->cache ||
	    (memo->cache_size < 8 * memo->all.capacity && memo->cache_size < PAIR_MEMO_MAX_CACHE)) {
		free(memo->cache);
		memo->cache_size = 8 * memo->all.capacity;
		memo->cache = xcalloc(memo->cache_size, sizeof(*memo->cache));
	}
	*pair_memo_place(memo, row, column) = (struct pair_memo_entry){ row, column, result };
	return result;
}
