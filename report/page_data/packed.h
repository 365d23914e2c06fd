/*
 * Long lists of whole numbers, as JSON strings that report/page/data.js unpacks. Each character has
 * five bits of a number, the lowest first, and a sixth that says whether more follow.
 */
#pragma once

#include "base/buf.h"

static inline void packed_add(struct buf *out, uint64_t value)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (; value >= 32; value /= 32)
		buf_add_char(out, digits[32 + value % 32]);
	buf_add_char(out, digits[value]);
}
