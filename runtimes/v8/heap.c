#include "runtimes/v8/heap.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
	MAP_TYPE = 12,
	LARGEST_ARRAY_SIZE = 1 << 20,
	MOST_PIECES = 64,

	/* A string's type says how it is kept, and its fields follow its hash and its length. */
	STRING_FORM = 7,
	STRING_IN_PLACE = 0,
	STRING_JOINED = 1,
	STRING_OUTSIDE = 2,
	STRING_SLICE = 3,
	STRING_IS_NARROW = 8,
	STRING_FIRST = 16,
	STRING_SECOND = 24,
};

uint16_t v8_type_of(const struct v8_heap *heap, uint64_t object)
{
	uint64_t map = v8_field(heap, object, 0);
	uint16_t type = V8_NO_TYPE;
	if (map & 1)
		heap->memory.read(heap->memory.context, &type, sizeof(type), map - 1 + MAP_TYPE);
	return type;
}

void v8_read_bytes(const struct v8_heap *heap, uint64_t array, uint64_t data, struct buf *out)
{
	size_t size = (uint32_t)v8_small_integer(v8_field(heap, array, 8));
	out->size = 0;
	if (size <= LARGEST_ARRAY_SIZE &&
	    heap->memory.read(heap->memory.context, buf_reserve(out, size), size,
			      (array & ~3ULL) + data))
		out->size = size;
}

struct piece {
	uint64_t string;
	size_t from, count;
};

static bool add_characters(const struct v8_heap *heap, uint64_t address, bool is_narrow,
			   struct piece piece, struct buf *out)
{
	size_t width = is_narrow ? 1 : 2;
	uint8_t *bytes = (uint8_t *)buf_reserve(out, 2 * piece.count);
	if (!heap->memory.read(heap->memory.context, bytes, piece.count * width,
			       address + piece.from * width))
		return false;
	for (size_t i = piece.count; is_narrow && i--;) {
		bytes[2 * i] = bytes[i];
		bytes[2 * i + 1] = 0;
	}
	out->size += 2 * piece.count;
	return true;
}

static size_t length_of(const struct v8_heap *heap, uint64_t string)
{
	return v8_field(heap, string, 8) >> 32;
}

/* A string that cannot be read to its end gives nothing. */
void v8_read_string(const struct v8_heap *heap, uint64_t string, size_t most, struct buf *out)
{
	struct piece pending[MOST_PIECES + 2] = { { string, 0,
						    MIN(length_of(heap, string), most) } };
	size_t count = 1;
	bool is_read = true;
	out->size = 0;
	for (int steps = 0; count && is_read && steps < MOST_PIECES; steps++) {
		struct piece piece = pending[--count];
		uint16_t type = v8_type_of(heap, piece.string), form = type & STRING_FORM;
		uint64_t first = v8_field(heap, piece.string, STRING_FIRST),
			 second = v8_field(heap, piece.string, STRING_SECOND);
		if (type >= V8_FIRST_NON_STRING) {
			is_read = false;
		} else if (form == STRING_IN_PLACE || form == STRING_OUTSIDE) {
			is_read = add_characters(
				heap,
				form == STRING_OUTSIDE ? second : piece.string - 1 + STRING_FIRST,
				type & STRING_IS_NARROW, piece, out);
		} else if (form == STRING_JOINED) {
			size_t length = length_of(heap, first),
			       in_first = MIN(piece.count, length - MIN(length, piece.from));
			pending[count++] =
				(struct piece){ second, piece.from - MIN(length, piece.from),
						piece.count - in_first };
			pending[count++] =
				(struct piece){ first, MIN(length, piece.from), in_first };
		} else {
			piece.from += form == STRING_SLICE ? (uint32_t)v8_small_integer(second) : 0;
			pending[count++] = (struct piece){ first, piece.from, piece.count };
		}
	}
	if (count || !is_read)
		out->size = 0;
}
