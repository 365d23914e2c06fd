/*
 * The sink of a watched session. It packs the records of each quarter of a second into a chunk, and
 * passes that from the translator's thread to the watcher's.
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "capture/decode.h"
#include "collectors/record/translate/catalog.h"

struct chunk {
	struct chunk *next;
	uint64_t start_ns, end_ns;
	struct buf contents; /* as in a block of a capture, but not compressed */
	VEC(uint32_t) gone;  /* the threads that no later chunk refers to */
	uint32_t renewals;   /* so many came before it */
	bool ends_in_census, is_last;
};

void chunk_destroy(struct chunk *chunk);

/* Calls `take` for each record. Ids are the recording's, whether or not they are still defined. */
void chunk_read(const struct chunk *chunk,
		void (*take)(void *context, struct capture_record *record), void *context);

struct chunk_queue;

struct chunk_queue *chunk_queue_create(void);
void chunk_queue_destroy(struct chunk_queue *queue);
/* The queue must outlive the session. While it is very long, the sink waits. */
struct record_sink chunk_queue_sink(struct chunk_queue *queue);
/* For a session that has failed before its last chunk. */
void chunk_queue_close(struct chunk_queue *queue);
/* Waits for the next chunk, which is then the caller's. Returns NULL after the last. */
struct chunk *chunk_queue_take(struct chunk_queue *queue);
