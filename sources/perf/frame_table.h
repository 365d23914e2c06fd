/* Holds each distinct frame once, for all threads. */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/intern.h"
#include "sources/perf/record.h"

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
uint32_t frame_table_add(struct frame_table *table, const struct perf_frame *frame,
			 struct buf *scratch);
/* Its text lives as long as the table. Ids count from 1, in an order that timing decides. */
struct perf_frame frame_table_get(struct frame_table *table, uint32_t id);
