/*
 * Knows whole stacks by their text, so that one that comes again costs a comparison. Text is kept
 * from its second sighting on, and only up to a fixed size. Where stacks seldom repeat, it rests.
 */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/slice.h"

/* All zeroes is an empty one. */
struct stack_cache {
	struct map offsets; /* from a hash to a place in `entries`; 0 if seen only once */
	struct buf entries;
	size_t hits;    /* since it was last emptied */
	size_t resting; /* how many more stacks it will not look for */
};

struct cached_stack {
	uint32_t text_size, frame_count;
	uint32_t frames[]; /* then the text */
};

void stack_cache_deinit(struct stack_cache *cache);

/*
 * `hash` is any function of the text, the cheaper the better. On a miss it returns NULL, and
 * *wanted says whether to call stack_cache_add().
 */
const struct cached_stack *stack_cache_find(struct stack_cache *cache, struct slice text,
					    uint64_t hash, bool *wanted);
void stack_cache_add(struct stack_cache *cache, struct slice text, uint64_t hash,
		     const uint32_t *frames, uint32_t frame_count);
