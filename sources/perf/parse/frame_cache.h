/*
 * Turns the lines of stacks into the ids of frames, for one thread. It knows a line by its text
 * without the address and the offset, so that a function is parsed only once, however many call
 * sites it has. When it grows too large, it is emptied.
 */
#pragma once

#include "base/map.h"
#include "sources/perf/parse/frame_table.h"

/* Set `table`; the rest starts as zeroes. */
struct frame_cache {
	struct frame_table *table;
	struct map offsets;      /* from a key's hash to its place in `entries` */
	struct map tail_offsets; /* likewise for `tails` */
	struct buf entries, tails, scratch;
};

void frame_cache_deinit(struct frame_cache *cache);

/*
 * The id of a frame, or 0 if the line does not start with an address. `source` is the line right
 * below it, or empty. There must be SIMD_SLACK readable bytes after both.
 */
uint32_t frame_cache_id(struct frame_cache *cache, struct slice line, struct slice source);

/*
 * The same but faster, for `count` lines that have no source lines between them. Line n runs from
 * starts[n] to just before starts[n + 1]. It may stop at any line, and returns how many it has
 * done.
 */
size_t frame_cache_ids(struct frame_cache *cache, const char *text, const uint32_t *starts,
		       size_t count, uint32_t *ids);
