#include "base/map.h"

#include "base/alloc.h"

static struct map_entry *free_entry(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);
	while (map->entries[i].key != MAP_NO_KEY)
		i = (i + 1) & (map->capacity - 1);
	return &map->entries[i];
}

static void grow(struct map *map)
{
	struct map bigger = { .capacity = map->capacity ? map->capacity * 2 : 8 };
	bigger.entries = xreallocarray(NULL, bigger.capacity, sizeof(*bigger.entries));
	map_clear(&bigger);
	map_foreach (entry, map)
		*free_entry(&bigger, entry->key) = *entry;
	bigger.count = map->count;
	free(map->entries);
	*map = bigger;
}

struct map_entry *map_insert(struct map *map, uint64_t key)
{
	if ((map->count + 1) * 10 > map->capacity * 7)
		grow(map);
	struct map_entry *entry = free_entry(map, key);
	*entry = (struct map_entry){ .key = key };
	map->count += key != MAP_NO_KEY;
	return entry;
}

bool map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map_find(map, key);
	if (!entry)
		return false;
	/* Pull later entries of the run back over the hole, so that no tombstones are needed. */
	size_t mask = map->capacity - 1, hole = entry - map->entries;
	for (size_t i = (hole + 1) & mask; map->entries[i].key != MAP_NO_KEY; i = (i + 1) & mask) {
		if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].key = MAP_NO_KEY;
	map->count--;
	return true;
}

void map_clear(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		map->entries[i].key = MAP_NO_KEY;
	map->count = 0;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	for (size_t i = previous ? (size_t)(previous - map->entries) + 1 : 0; i < map->capacity;
	     i++)
		if (map->entries[i].key != MAP_NO_KEY)
			return &map->entries[i];
	return NULL;
}
