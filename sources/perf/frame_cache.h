/*
 * Turns the lines of stacks into ids, for one thread. It knows a line by its text less the address
 * and the offset, so that a function is parsed once however many call sites it has. Its size is
 * bounded.
 */
#pragma once

#include "base/map.h"
#include "sources/perf/frame_table.h"

/* All zeroes but for `table` is an empty one. */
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
 * The same but faster, for `count` lines with no source lines; line n runs from starts[n] to just
 * before starts[n + 1]. It may stop at any line, and returns how many it did.
 */
size_t frame_cache_ids(struct frame_cache *cache, const char *text, const uint32_t *starts,
		       size_t count, uint32_t *ids);
