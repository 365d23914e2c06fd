#include "sources/perf/parse/stack_cache.h"

enum {
	COUNT_LIMIT = 10000,
	REST_COUNT = 10 * COUNT_LIMIT,
	SIZE_LIMIT = 8 << 20,
	TEXT_LIMIT = 64 << 10,
};

void stack_cache_deinit(struct stack_cache *cache)
{
	map_deinit(&cache->offsets);
	buf_deinit(&cache->entries);
}

static void start_over(struct stack_cache *cache)
{
	cache->resting = cache->hits < COUNT_LIMIT / 2 ? REST_COUNT : 0;
	cache->hits = cache->entries.size = 0;
	map_clear(&cache->offsets);
}

const struct cached_stack *stack_cache_find(struct stack_cache *cache, struct slice text,
					    uint64_t hash, bool *wanted)
{
	*wanted = false;
	if (cache->resting) {
		cache->resting--;
		return NULL;
	}
	const struct map_entry *slot = map_find(&cache->offsets, hash);
	*wanted = slot && !slot->value && cache->entries.size < SIZE_LIMIT &&
		  slice_size(text) <= TEXT_LIMIT;
	if (!slot) {
		if (cache->offsets.count >= COUNT_LIMIT)
			start_over(cache);
		map_insert(&cache->offsets, hash);
	}
	if (!slot || !slot->value)
		return NULL;
	const struct cached_stack *stack = (const void *)(cache->entries.data + slot->value);
	const char *stored = (const char *)(stack->frames + stack->frame_count);
	if (!slice_equal(text, (struct slice){ stored, stored + stack->text_size }))
		return NULL;
	cache->hits++;
	return stack;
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
