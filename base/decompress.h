/* Streaming gzip and zstd decompression in bounded memory, for base/input.c. */
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "base/error.h"

enum {
	DECOMPRESS_MAGIC_SIZE = 6,
	DECOMPRESS_MAX_WINDOW_LOG = 27, /* 128 MiB, as the zstd program allows by default */
};

struct decompressor;

/*
 * Picks a decompressor by the first bytes of the file `name`: NULL if it is not compressed. Fails
 * for a known compression that is not supported.
 */
int decompressor_create(const void *head, size_t size, const char *name,
			struct decompressor **decompressor, struct error *err);
void decompressor_destroy(struct decompressor *decompressor);

/*
 * Takes bytes from `from` and returns how many it made, perhaps none. Streams may be concatenated.
 * What came before damage is returned before the error is. Errors do not name the file.
 */
ssize_t decompress(struct decompressor *decompressor, struct cursor *from, void *to, size_t size,
		   struct error *err);
/* At the end of the file: fails if that is in the middle of a stream. */
int decompress_finish(const struct decompressor *decompressor, struct error *err);
