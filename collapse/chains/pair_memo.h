/*
 * Remembers a result other than 0 for pairs of ids. All zeroes is an empty one.
 *
 * The engine's inner loops look up one `row` with many `column`s. A direct-mapped front, in which a
 * row's entries are neighbours, spares them the map's scattered reads and mispredicted probes.
 */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

enum {
	MEMO_MAX_FRONT = 1 << 15
};

struct memo_entry {
	uint32_t row, column, result;
};

struct memo {
	struct memo_entry *front;
	size_t front_size; /* a power of two */
	struct map all;
};

static inline void memo_deinit(struct memo *memo)
{
	free(memo->front);
	map_deinit(&memo->all);
}

static inline struct memo_entry *memo_front(const struct memo *memo, uint32_t row, uint32_t column)
{
	return &memo->front[((row * 0x9e3779b9 >> 17) + column) & (memo->front_size - 1)];
}

/* The result, or 0. */
static inline uint32_t memo_get(struct memo *memo, uint32_t row, uint32_t column)
{
	if (!memo->front)
		return 0;
	struct memo_entry *entry = memo_front(memo, row, column);
	if (entry->row != row || entry->column != column)
		*entry = (struct memo_entry){ row, column,
					      map_get(&memo->all, map_pair(row, column)) };
	return entry->result;
}

/* Returns `result`. */
static inline uint32_t memo_set(struct memo *memo, uint32_t row, uint32_t column, uint32_t result)
{
	map_slot(&memo->all, map_pair(row, column))->value = result;
	if (!memo->front ||
	    (memo->front_size < 8 * memo->all.capacity && memo->front_size < MEMO_MAX_FRONT)) {
		free(memo->front);
		memo->front_size = 8 * memo->all.capacity;
		memo->front = xcalloc(memo->front_size, sizeof(*memo->front));
	}
	*memo_front(memo, row, column) = (struct memo_entry){ row, column, result };
	return result;
}
