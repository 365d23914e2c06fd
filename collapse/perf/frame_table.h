/*
 * Turns the lines of stacks into ids. The table is shared by all threads and holds each distinct
 * frame once. In front of it each thread has a cache of bounded size, which knows a line by its
 * text less the address and the offset, so that a function is parsed once however many call sites
 * it has.
 */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/intern.h"
#include "base/map.h"
#include "collapse/perf/record.h"

/* What tells frames apart, besides symbol and module. */
struct frame_detail {
	bool addresses;         /* with their offsets */
	bool unknown_addresses; /* of frames with no symbol */
	bool sources;
};

struct frame_table {
	struct frame_detail detail;
	pthread_mutex_t lock;
	struct interner frames;
};

void frame_table_init(struct frame_table *table, struct frame_detail detail);
void frame_table_deinit(struct frame_table *table);
/* Its text lives as long as the table. Ids count from 1, in an order that timing decides. */
struct perf_frame frame_table_get(struct frame_table *table, uint32_t id);

/* All zeroes but for `table` is an empty one. */
struct frame_cache {
	struct frame_table *table;
	struct map offsets; /* from a key's hash to its place in `entries` */
	struct buf entries, scratch;
};

void frame_cache_deinit(struct frame_cache *cache);

/*
 * The id of a frame, or 0 if the line does not start with an address. `source` is the line right
 * below it, or empty. There must be SIMD_SLACK readable bytes after both.
 */
uint32_t frame_cache_id(struct frame_cache *cache, struct slice line, struct slice source);
