/*
 * The one reader of `perf script` text. Threads parse it in chunks; the caller gets the records in
 * the input's order, the same for any number of threads.
 */
#pragma once

#include "base/input.h"
#include "sources/perf/frame_table.h"

struct perf_reader_options {
	unsigned threads; /* the caller's included; 0 is one for each CPU, up to 8 */
	struct frame_detail detail;
};

struct perf_reader;

/* Borrows `input`. */
struct perf_reader *perf_reader_open(struct input *input, const struct perf_reader_options *options,
				     struct error *err);
/* Takes NULL too. */
void perf_reader_close(struct perf_reader *reader);

/*
 * Gives the next records, which stay valid until the next call, and returns how many: 0 at the end,
 * -1 on failure. Text that holds no record at all is a failure; no text is not.
 */
ssize_t perf_reader_next(struct perf_reader *reader, const struct perf_record **records,
			 struct error *err);

/* A frame of a record. Its text lives as long as the reader. */
struct perf_frame perf_reader_frame(struct perf_reader *reader, uint32_t id);

/* The machine that `perf script --header` names, or "". */
const char *perf_reader_host(const struct perf_reader *reader);

/* A sentence on the lines that could not be read so far, for the caller to free; or NULL. */
char *perf_reader_unread_note(const struct perf_reader *reader);
