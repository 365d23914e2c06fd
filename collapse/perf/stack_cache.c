#include "collapse/perf/stack_cache.h"

enum {
	COUNT_LIMIT = 20000,
	SIZE_LIMIT = 8 << 20,
	TEXT_LIMIT = 64 << 10,
};

void stack_cache_deinit(struct stack_cache *cache)
{
	map_deinit(&cache->offsets);
	buf_deinit(&cache->entries);
}

const struct cached_stack *stack_cache_find(struct stack_cache *cache, struct slice text,
					    uint64_t hash, bool *wanted)
{
	const struct map_entry *slot = map_find(&cache->offsets, hash);
	*wanted = slot && !slot->value && cache->entries.size < SIZE_LIMIT &&
		  slice_size(text) <= TEXT_LIMIT;
	if (!slot) {
		if (cache->offsets.count >= COUNT_LIMIT) {
			map_clear(&cache->offsets);
			cache->entries.size = 0;
		}
		map_insert(&cache->offsets, hash);
	}
	if (!slot || !slot->value)
		return NULL;
	const struct cached_stack *stack = (const void *)(cache->entries.data + slot->value);
	const char *stored = (const char *)(stack->frames + stack->frame_count);
	return slice_equal(text, (struct slice){ stored, stored + stack->text_size }) ? stack
										      : NULL;
}

void stack_cache_add(struct stack_cache *cache, struct slice text, uint64_t hash,
		     const uint32_t *frames, uint32_t frame_count)
{
	/* This both aligns the entry and keeps it off offset 0. */
	buf_add(&cache->entries, "\0\0\0", sizeof(*frames) - cache->entries.size % sizeof(*frames));
	map_slot(&cache->offsets, hash)->value = cache->entries.size;
	struct cached_stack stack = { slice_size(text), frame_count };
	buf_add(&cache->entries, &stack, sizeof(stack));
	buf_add(&cache->entries, frames, frame_count * sizeof(*frames));
	buf_add(&cache->entries, text.start, slice_size(text));
}
