/* Turns the contents of blocks into records, and checks every id, enum and count in them. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "capture/schema.h"

struct decoder {
	struct cursor times, records;
	uint64_t time_ns;
	uint32_t highest[FIELD_RANGED_KINDS]; /* for ids, how many are defined */
	bool takes_any_id;         /* definitions need not count up, as in a part of a recording */
	uint64_t definitions_size; /* roughly what a caller needs to keep them */
	uint32_t ids[CAPTURE_MAX_STACK_FRAMES]; /* of a stack's frames, or a process's arguments */
	struct capture_name names[CAPTURE_MAX_INLINE_DEPTH];
};

void decoder_init(struct decoder *decoder);
/* Borrows `contents` until the next block. */
void decoder_start_block(struct decoder *decoder, const void *contents, size_t size);
/* Returns 1 and a record, 0 at the end of the block, or -1. Errors name neither file nor block. */
int decoder_next(struct decoder *decoder, struct capture_record *record, struct error *err);
