/* A growable run of bytes, for text and for binary encodings. All zeroes is an empty one. */
#pragma once

#include <stdint.h>
#include <string.h>

struct buf {
	char *data;
	size_t size, capacity;
};

void buf_grow(struct buf *buf, size_t extra);
void buf_deinit(struct buf *buf);
__attribute__((format(printf, 2, 3))) void buf_printf(struct buf *buf, const char *format, ...);
void buf_add_decimal(struct buf *buf, uint64_t value);

/* Returns room for `extra` bytes and a NUL at the end. The caller adds what it uses to `size`. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
	if (!buf->data || buf->capacity - buf->size <= extra)
		buf_grow(buf, extra);
	return buf->data + buf->size;
}

static inline void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size)
		memcpy(buf_reserve(buf, size), data, size);
	buf->size += size;
}

static inline void buf_add_char(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf->size++;
}

static inline void buf_add_string(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

/* Unsigned LEB128. */
static inline void buf_add_varint(struct buf *buf, uint64_t value)
{
	char *out = buf_reserve(buf, 10);
	for (; value >= 0x80; value >>= 7)
		*out++ = (char)(value | 0x80);
	*out++ = (char)value;
	buf->size = out - buf->data;
}

/* The contents as a C string, valid until the buffer changes. */
static inline const char *buf_string(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}
