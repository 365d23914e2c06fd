/*
 * A hash map from 64-bit keys to 64-bit values. All zeroes is an empty one. For longer keys, intern
 * them (base/intern.h) and index a vector by the id.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The one key that cannot be stored: map_find() never finds it and map_slot() forgets it. */
#define MAP_NO_KEY UINT64_MAX

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity; /* zero or a power of two */
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return high * (UINT64_C(1) << 32) | low;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key ^ key >> 29) & (map->capacity - 1);
}

/* The entry of `key`, or NULL. Entries move when the map changes. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
		if (map->entries[i].key == MAP_NO_KEY)
			return NULL;
		if (map->entries[i].key == key)
			return &map->entries[i];
	}
}

/* Has the place of `key` fetched from memory, for a lookup that is soon to come. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->count)
		__builtin_prefetch(&map->entries[map_home(map, key)]);
}

struct map_entry *map_insert(struct map *map, uint64_t key);

/* The entry of `key`, added with the value 0 if it is new. */
static inline struct map_entry *map_slot(struct map *map, uint64_t key)
{
	struct map_entry *entry = map_find(map, key);
	return entry ? entry : map_insert(map, key);
}

/* The value of `key`, or 0. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);
	return entry ? entry->value : 0;
}

/* The pointer of `key`, or NULL. */
static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);
	return entry ? entry->pointer : NULL;
}

bool map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_deinit(struct map *map);

struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* Declares `entry`, each entry in no particular order. The body must not add or remove keys. */
#define map_foreach(entry, map)                                                                    \
	for (struct map_entry * (entry) = map_next(map, NULL); entry;                              \
	     (entry) = map_next(map, entry))
