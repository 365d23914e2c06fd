#include "capture/framing.h"

#include <string.h>
#include <zlib.h>

#include "base/cursor.h"

enum {
	FLAG_NAMED = 1,
	CHECKSUM_SIZE = 4
};

uint32_t capture_checksum(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

static uint8_t *put(uint8_t *at, uint32_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*at++ = value >> (8 * i);
	return at;
}

void file_header_encode(const struct file_header *header, uint8_t bytes[CAPTURE_HEADER_SIZE])
{
	uint8_t *at = mempcpy(bytes, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	at = put(at, header->version, 2);
	at = put(at, header->named ? FLAG_NAMED : 0, 2);
	put(at, capture_checksum(bytes, at - bytes), CHECKSUM_SIZE);
}

void block_header_encode(const struct block_header *header, uint8_t bytes[BLOCK_HEADER_SIZE])
{
	uint8_t *at = mempcpy(bytes, BLOCK_MARKER, BLOCK_MARKER_SIZE);
	at = put(at, header->kind, 1);
	at = put(at, header->number, 4);
	at = put(at, header->stored_size, 4);
	at = put(at, header->size, 4);
	at = put(at, header->checksum, CHECKSUM_SIZE);
	put(at, capture_checksum(bytes, at - bytes), CHECKSUM_SIZE);
}

bool file_header_decode(const void *bytes, struct file_header *header)
{
	struct cursor cursor = cursor_over(bytes, CAPTURE_HEADER_SIZE);
	cursor_bytes(&cursor, CAPTURE_MAGIC_SIZE);
	header->version = cursor_uint(&cursor, 2);
	header->named = cursor_uint(&cursor, 2) & FLAG_NAMED;
	return !memcmp(bytes, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) &&
	       cursor_uint(&cursor, CHECKSUM_SIZE) ==
		       capture_checksum(bytes, CAPTURE_HEADER_SIZE - CHECKSUM_SIZE);
}

bool block_header_decode(const void *bytes, struct block_header *header)
{
	struct cursor cursor = cursor_over(bytes, BLOCK_HEADER_SIZE);
	cursor_bytes(&cursor, BLOCK_MARKER_SIZE);
	header->kind = cursor_uint(&cursor, 1);
	header->number = cursor_uint(&cursor, 4);
	header->stored_size = cursor_uint(&cursor, 4);
	header->size = cursor_uint(&cursor, 4);
	header->checksum = cursor_uint(&cursor, CHECKSUM_SIZE);
	return !memcmp(bytes, BLOCK_MARKER, BLOCK_MARKER_SIZE) &&
	       cursor_uint(&cursor, CHECKSUM_SIZE) ==
		       capture_checksum(bytes, BLOCK_HEADER_SIZE - CHECKSUM_SIZE);
}
