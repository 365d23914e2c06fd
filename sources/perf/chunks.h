/*
 * Cuts perf's text between records, into chunks that parse on their own. The cuts depend on the
 * text alone: not on the number of threads, nor on whether it comes from a file or a pipe.
 */
#pragma once

#include "base/buf.h"
#include "base/input.h"

struct chunk {
	struct buf text; /* once loaded: whole lines, then SIMD_SLACK zeroes */
	bool endless;    /* its last record runs past PERF_RECORD_LIMIT */
	double progress; /* as input_progress() */
	uint64_t offset, unread_size;
};

struct chunker {
	struct input *input;
	int fd; /* of a plain file, which threads can read side by side; else -1 */
	uint64_t offset, size;
	bool ended;
	bool old_mac;     /* lines end in a lone CR */
	struct buf ahead; /* what was read to find a cut */
};

/* Borrows `input`. Refuses what is not text, with the way to get text. */
int chunker_init(struct chunker *chunker, struct input *input, struct error *err);
void chunker_deinit(struct chunker *chunker);

/* Decides on the next chunk, and sets `ended` with the last. One thread at a time. */
int chunker_claim(struct chunker *chunker, struct chunk *chunk, struct error *err);
/* Completes a claimed chunk. Any thread, at any time. */
int chunker_load(const struct chunker *chunker, struct chunk *chunk, struct error *err);
