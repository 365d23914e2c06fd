/* The GNU build id, by which a linker names the contents of an ELF file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	BUILD_ID_MAX_SIZE = 32,
	BUILD_ID_MAX_NOTES_SIZE = 4096, /* how much of a run of notes is searched */
};

struct build_id {
	uint8_t bytes[BUILD_ID_MAX_SIZE];
	uint32_t size; /* 0 if the file has none */
};

/* An id that does not fit counts as none. */
struct build_id build_id_from(const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Searches the contents of a note section or segment, which has that `alignment`. */
struct build_id build_id_in_notes(const void *data, size_t size, uint64_t alignment,
				  bool big_endian);

/*
 * Reads the id of a 64-bit little-endian file from its note segments, and leaves `fd` open. This
 * takes a few small reads, allocates nothing and calls no library, so a thread that still holds
 * privileges may use it on any file.
 */
struct build_id build_id_read(int fd);
