/* The fixed-size parts of a capture: its header and each block's. See docs/capture-format.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_MAGIC "\x89WAKE\r\n\x1a"
#define BLOCK_MARKER "\xb7WB"

enum {
	CAPTURE_MAGIC_SIZE = 8,
	CAPTURE_HEADER_SIZE = 16,
	CAPTURE_FORMAT_VERSION = 1,
	BLOCK_MARKER_SIZE = 3,
	BLOCK_HEADER_SIZE = 24,

	CAPTURE_MAX_BLOCK_SIZE = 16 << 20, /* stored, and decompressed */
	CAPTURE_MAX_TEXT = 65535,          /* the writer clips longer text */
	CAPTURE_MAX_CPU = 65535,
};

struct file_header {
	uint16_t version;
	bool named;
};

enum block_kind {
	BLOCK_RECORDED = 0,
	BLOCK_NAMES = 1,
	BLOCK_KINDS
};

struct block_header {
	uint8_t kind;
	uint32_t number; /* among the blocks of its kind, from 1 */
	uint32_t stored_size, size;
	uint32_t checksum; /* of the stored bytes */
};

uint32_t capture_checksum(const void *data, size_t size);

void file_header_encode(const struct file_header *header, uint8_t bytes[CAPTURE_HEADER_SIZE]);
void block_header_encode(const struct block_header *header, uint8_t bytes[BLOCK_HEADER_SIZE]);
/* Both fill in `header` in any case, and return whether its magic and checksum are right. */
bool file_header_decode(const void *bytes, struct file_header *header);
bool block_header_decode(const void *bytes, struct block_header *header);

/* Time differences are signed, since CAPTURE_PAST events go back. */
static inline uint64_t zigzag_encode(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}
