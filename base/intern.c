#include "base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

enum {
	FIRST_CHUNK_SIZE = 1024,
	LARGEST_CHUNK_SIZE = 1 << 20
};

uint64_t hash_bytes(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}

/* The table entry that holds these bytes, or the free one where they belong. */
static uint64_t *probe(const struct interner *interner, const void *data, size_t size,
		       uint32_t hash)
{
	size_t mask = interner->capacity - 1;
	for (size_t i = hash & mask;; i = (i + 1) & mask) {
		uint64_t *entry = &interner->table[i];
		if (!*entry)
			return entry;
		if (*entry >> 32 != hash)
			continue;
		const struct intern_item *item = &interner->items.items[(uint32_t)*entry - 1];
		if (item->size == size && memcmp(item->data, data, size) == 0)
			return entry;
	}
}

static void grow(struct interner *interner)
{
	if (interner->items.count >= INT32_MAX)
		out_of_memory();
	size_t capacity = interner->capacity ? interner->capacity * 2 : 16;
	uint64_t *table = xcalloc(capacity, sizeof(*table));
	for (size_t old = 0; old < interner->capacity; old++) {
		uint64_t entry = interner->table[old];
		if (!entry)
			continue;
		size_t i = (entry >> 32) & (capacity - 1);
		while (table[i])
			i = (i + 1) & (capacity - 1);
		table[i] = entry;
	}
	free(interner->table);
	interner->table = table;
	interner->capacity = capacity;
}

static const void *store(struct interner *interner, const void *data, size_t size)
{
	size_t padded = (size + 8) & ~(size_t)7;
	if (padded > interner->spare_size) {
		size_t chunk = interner->stored_size + FIRST_CHUNK_SIZE;
		if (chunk > LARGEST_CHUNK_SIZE)
			chunk = LARGEST_CHUNK_SIZE;
		interner->spare_size = chunk > padded ? chunk : padded;
		interner->spare = xmalloc(interner->spare_size);
		vec_push(&interner->chunks, interner->spare);
	}
	char *copy = interner->spare;
	memcpy(copy, data, size);
	copy[size] = '\0';
	interner->spare += padded;
	interner->spare_size -= padded;
	interner->stored_size += padded;
	return copy;
}

uint32_t intern(struct interner *interner, const void *data, size_t size)
{
	return intern_hashed(interner, data, size, XXH3_64bits(data, size));
}

uint32_t intern_hashed(struct interner *interner, const void *data, size_t size, uint64_t hash)
{
	if (!size)
		return 0;
	if (interner->items.count * 10 >= interner->capacity * 7)
		grow(interner);
	uint64_t *entry = probe(interner, data, size, (uint32_t)hash);
	if (!*entry) {
		vec_push(&interner->items,
			 (struct intern_item){ store(interner, data, size), size });
		*entry = hash << 32 | interner->items.count;
	}
	return (uint32_t)*entry;
}

bool intern_find(const struct interner *interner, const void *data, size_t size, uint32_t *id)
{
	*id = 0;
	if (size && interner->capacity)
		*id = (uint32_t)*probe(interner, data, size, (uint32_t)XXH3_64bits(data, size));
	return *id || !size;
}

void interner_deinit(struct interner *interner)
{
	vec_foreach (chunk, &interner->chunks)
		free(*chunk);
	vec_deinit(&interner->chunks);
	vec_deinit(&interner->items);
	free(interner->table);
	*interner = (struct interner){ 0 };
}
