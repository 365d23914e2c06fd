/*
 * Cuts perf's text between records, into chunks that can each be parsed alone. The cuts depend only
 * on the text, and not on the number of threads or on whether it comes from a file or a pipe.
 */
#pragma once

#include "base/buf.h"
#include "base/input.h"

struct chunk {
	struct buf text; /* once loaded: whole lines, then SIMD_SLACK zeroes */
	bool endless;    /* its last record runs past PERF_RECORD_LIMIT */
	double progress; /* as input_progress() */
	/* The part of a plain file that chunker_load() has yet to read. */
	uint64_t offset, unread_size;
};

struct chunker {
	struct input *input;
	int fd; /* a plain file, which threads can read side by side; or -1 */
	uint64_t offset, size;
	bool ended;
	bool old_mac;     /* lines end in a lone CR */
	struct buf ahead; /* the text past the last cut that was read to find it */
};

/* Borrows `input`. If that is not text, the error says how to get text. */
int chunker_init(struct chunker *chunker, struct input *input, struct error *err);
void chunker_deinit(struct chunker *chunker);

/*
 * Decides where the next chunk ends, and sets `ended` if it is the last. Only one thread may call
 * this at a time.
 */
int chunker_claim(struct chunker *chunker, struct chunk *chunk, struct error *err);
/* Reads what is still unread of a claimed chunk. Any thread may call this at any time. */
int chunker_load(const struct chunker *chunker, struct chunk *chunk, struct error *err);
