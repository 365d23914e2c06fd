#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

void buf_grow(struct buf *buf, size_t extra)
{
	buf->data = vec_grow(buf->data, &buf->capacity, buf->size + extra + 64, 1);
}

void buf_deinit(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	for (size_t room = 64;;) {
		va_list args;
		va_start(args, format);
		int length = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length <= room) {
			buf->size += length;
			return;
		}
		room = length;
	}
}

void buf_add_decimal(struct buf *buf, uint64_t value)
{
	char digits[20];
	size_t first = sizeof(digits);
	do {
		digits[--first] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	buf_add(buf, digits + first, sizeof(digits) - first);
}
