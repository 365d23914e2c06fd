/*
 * The one reader of the text that `perf script` prints. The caller gets its records in the input's
 * order, and they are the same for any number of threads.
 *
 * The parts are in parse/. The chunker cuts the text between records. Each thread has a parser,
 * which turns a chunk into a batch of records: header.h and payload.h read a record's first line,
 * and stack_parser.h its frames. Stacks are most of the text, so each thread caches the stacks and
 * the frames that it has seen, and only a new frame is parsed and added to the shared frame table.
 */
#pragma once

#include "base/input.h"
#include "sources/perf/record.h"

struct perf_reader_options {
	unsigned threads; /* counting the caller's own; 0 means one for each CPU, up to 8 */
	struct frame_detail detail;
};

struct perf_reader;

/* Borrows `input`. */
struct perf_reader *perf_reader_open(struct input *input, const struct perf_reader_options *options,
				     struct error *err);
/* Takes NULL too. */
void perf_reader_close(struct perf_reader *reader);

/*
 * Points *records at the next records, which stay valid until the next call. Returns how many there
 * are, 0 at the end, or -1. Text with no record in it is an error, but an empty input is not.
 */
ssize_t perf_reader_next(struct perf_reader *reader, const struct perf_record **records,
			 struct error *err);

/* A frame of a record. Its text lives as long as the reader. */
struct perf_frame perf_reader_frame(struct perf_reader *reader, uint32_t id);

/* The machine that `perf script --header` names, or "". */
const char *perf_reader_host(const struct perf_reader *reader);

/* A sentence about the lines that could not be read, which the caller frees; or NULL. */
char *perf_reader_unread_note(const struct perf_reader *reader);
