/* Holds each distinct frame of perf's text once. All the threads that parse it share one table. */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/intern.h"
#include "sources/perf/record.h"

struct frame_table {
	struct frame_detail detail;
	pthread_mutex_t lock;
	struct interner frames;
};

void frame_table_init(struct frame_table *table, struct frame_detail detail);
void frame_table_deinit(struct frame_table *table);
uint32_t frame_table_add(struct frame_table *table, const struct perf_frame *frame,
			 struct buf *scratch);
/*
 * The frame's text lives as long as the table. Ids count from 1, in an order that depends on the
 * timing of the threads.
 */
struct perf_frame frame_table_get(struct frame_table *table, uint32_t id);
