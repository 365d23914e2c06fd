/*
 * Gives each distinct run of bytes a dense id: strings, arrays of ids, structs without padding.
 *
 * All zeroes is an empty interner. The empty run always has id 0; others count from 1 in order of
 * arrival. Stored bytes never move, are aligned to 8, and are followed by a NUL.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

struct intern_item {
	const void *data;
	size_t size;
};

struct interner {
	VEC(struct intern_item) items; /* by id - 1 */
	uint64_t *table;               /* 32 bits of hash above the id; 0 is free */
	size_t capacity;
	VEC(char *) chunks;
	char *spare;
	size_t spare_size;
	size_t stored_size; /* of all runs together */
};

uint64_t hash_bytes(const void *data, size_t size);

uint32_t intern(struct interner *interner, const void *data, size_t size);
bool intern_find(const struct interner *interner, const void *data, size_t size, uint32_t *id);
void interner_deinit(struct interner *interner);

/* For many runs in a row: prefetch for each by its hash_bytes(), then intern each. */
uint32_t intern_hashed(struct interner *interner, const void *data, size_t size, uint64_t hash);

static inline void intern_prefetch(const struct interner *interner, uint64_t hash)
{
	if (interner->capacity)
		__builtin_prefetch(&interner->table[(uint32_t)hash & (interner->capacity - 1)]);
}

static inline uint32_t intern_string(struct interner *interner, const char *text)
{
	return intern(interner, text, strlen(text));
}

/* Ids run from 0 to below this. A run is new if intern() returns the count from before the call. */
static inline uint32_t interner_count(const struct interner *interner)
{
	return (uint32_t)interner->items.count + 1;
}

static inline const void *interned_data(const struct interner *interner, uint32_t id)
{
	static const uint64_t empty = 0;
	return id ? interner->items.items[id - 1].data : &empty;
}

static inline const char *interned_string(const struct interner *interner, uint32_t id)
{
	return interned_data(interner, id);
}

static inline size_t interned_size(const struct interner *interner, uint32_t id)
{
	return id ? interner->items.items[id - 1].size : 0;
}
