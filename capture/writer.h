/* Writes records as a capture: a header, then checksummed, compressed blocks. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "capture/records.h"

struct capture_writer;

/* Writes the header to `fd`, which stays the caller's. `named`: CAPTURE_NAMES records come next. */
struct capture_writer *capture_writer_create(int fd, const char *name, bool named,
					     struct error *err);
/*
 * From now on a block that fills up is compressed and written on a thread of its own, while the
 * next is being filled. A failure of that is returned by a later call.
 */
void capture_writer_use_threads(struct capture_writer *writer);
/* Does not flush. */
void capture_writer_destroy(struct capture_writer *writer);

/* Adds a record, and writes the block out if that fills it. */
int capture_write(struct capture_writer *writer, const struct capture_record *record,
		  struct error *err);
/* Ends the block, so that everything added so far can be read back. */
int capture_flush(struct capture_writer *writer, struct error *err);
/* Appends bytes of blocks that were made elsewhere. Flush first. */
int capture_write_bytes(struct capture_writer *writer, const void *data, size_t size,
			struct error *err);

/* Flush first. */
uint64_t capture_written_size(const struct capture_writer *writer);
