/*
 * Reads a capture and checks it. In a record that is returned, every enum is in range and every id
 * has been defined (but for the frame of CAPTURE_NAMES, where ids count up from 1 without gaps), so
 * callers may index by them. Record types from a later release are skipped.
 */
#pragma once

#include "base/error.h"
#include "base/input.h"
#include "capture/framing.h"
#include "capture/records.h"

struct capture_reader;
struct capture_writer;

/* Whether the first bytes of a file, perhaps fewer than CAPTURE_MAGIC_SIZE, are a capture's. */
bool capture_has_magic(const void *data, size_t size);

/* Reads the header. Borrows `input`. */
struct capture_reader *capture_reader_create(struct input *input, struct error *err);
void capture_reader_destroy(struct capture_reader *reader);

/* Whether the symbolizer has named the frames. */
bool capture_is_named(const struct capture_reader *reader);
/* The same from a file's first CAPTURE_HEADER_SIZE bytes; false if they are no whole header. */
bool capture_header_is_named(const void *data, size_t size);

/* Makes a fresh reader pass over the names, damaged or not, as if it had never been symbolized. */
int capture_skip_names(struct capture_reader *reader, struct error *err);

/*
 * Returns 1 and a record, 0 at the end, or -1. A cut or damaged capture ends after its last whole
 * block, with a warning; it is an error only if CAPTURE_INFO was not reached.
 */
int capture_read(struct capture_reader *reader, struct capture_record *record, struct error *err);
/* After the end: what is missing and from where, or NULL if the capture is whole. */
const char *capture_warning(const struct capture_reader *reader);

/*
 * Appends the recorded blocks of a fresh reader to `writer` as they are, without the names of an
 * earlier symbolizing. Bytes past the last whole block are carried over too, so that the copy gives
 * the same warning and nothing is lost.
 */
int capture_copy_blocks(struct capture_reader *reader, struct capture_writer *writer,
			struct error *err);
