#include "sources/perf/parse/line_cursor.h"

/*
 * Finds where each line starts, and returns the number of lines. The newlines among 64 bytes are
 * found at once, as the bits of a word, and each bit then gives one entry.
 */
static size_t index_lines(struct line_index *index, const struct buf *text)
{
	enum {
		STRIDE = 4096
	};
	size_t count = 0;
	for (size_t from = 0; from <= text->size; from += STRIDE) {
		vec_reserve(&index->starts, count + STRIDE + 4);
		uint32_t *last = index->starts.items + count;
		size_t to = from + STRIDE < text->size ? from + STRIDE : text->size;
		for (size_t at = from; at < to; at += 64) {
			uint64_t bits = find64(text->data + at, '\n');
			/* Three stores that may be wasted cost less than a mispredicted branch. */
			do {
#pragma GCC unroll 3
				for (int i = 0; i < 3; i++) {
					last[1] =
						at + 1 + __builtin_ctzll(bits | UINT64_C(1) << 63);
					last += bits != 0;
					bits &= bits - 1;
				}
			} while (bits);
		}
		count = last - index->starts.items;
	}
	uint32_t *starts = index->starts.items;
	starts[0] = 0;
	starts[count + 1] = starts[count] + 1;
	starts[count + 2] = starts[count] + 2;
	return count;
}

struct line_cursor line_cursor_start(struct line_index *index, const struct buf *text,
				     struct batch *batch)
{
	size_t count = index_lines(index, text);
	return (struct line_cursor){ .batch = batch,
				     .text = text->data,
				     .starts = index->starts.items,
				     .line_count = count,
				     .blanks = 1 };
}
