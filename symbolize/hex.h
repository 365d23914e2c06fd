/* Hexadecimal, as symbol lists and build ids use it. */
#pragma once

#include "base/buf.h"
#include "base/slice.h"

/* Takes a number that may have "0x" in front. */
static inline bool hex_take(struct slice *text, uint64_t *value)
{
	if (!slice_take(text, "0x"))
		slice_take(text, "0X");
	return slice_take_hex(text, value);
}

static inline void hex_add_bytes(struct buf *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		buf_printf(out, "%02x", bytes[i]);
}
