/*
 * Knows whole stacks by their text, so that a stack that comes again costs only a comparison. A
 * stack is stored when it is seen for the second time, as long as there is room. While stacks
 * seldom repeat, the cache is not worth its cost, and it switches itself off for a while.
 */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/slice.h"

/* All zeroes is an empty one. */
struct stack_cache {
	struct map offsets; /* from a hash to a place in `entries`, or to 0 if seen only once */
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
 * `hash` may be any function of the text, and the cheaper the better. On a miss this returns NULL,
 * and sets *wanted to whether the caller should call stack_cache_add().
 */
const struct cached_stack *stack_cache_find(struct stack_cache *cache, struct slice text,
					    uint64_t hash, bool *wanted);
void stack_cache_add(struct stack_cache *cache, struct slice text, uint64_t hash,
		     const uint32_t *frames, uint32_t frame_count);
