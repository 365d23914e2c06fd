/* Hexadecimal, as symbol lists and build ids use it. */
#pragma once

#include "base/buf.h"

static inline int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* Reads a number, with or without "0x". Returns its length: 0 if there is none, or it overflows. */
static inline size_t hex_parse(const char *text, uint64_t *value)
{
	size_t first = text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0, length = first;
	uint64_t sum = 0;
	for (int digit; (digit = hex_digit(text[length])) >= 0; length++) {
		if (sum >> 60)
			return 0;
		sum = sum << 4 | digit;
	}
	*value = sum;
	return length > first ? length : 0;
}

static inline void hex_add_bytes(struct buf *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		buf_printf(out, "%02x", bytes[i]);
}
