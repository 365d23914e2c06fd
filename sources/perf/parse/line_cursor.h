/* The parser's place among the lines of one chunk, and some quick tests of what a line is. */
#pragma once

#include "base/buf.h"
#include "sources/perf/parse/batch.h"
#include "sources/perf/parse/frame.h"

/* Room for the offset of each line, kept from chunk to chunk. All zeroes is an empty one. */
struct line_index {
	VEC(uint32_t) starts;
};

struct line_cursor {
	struct batch *batch; /* where the results go */
	const char *text;
	/* Two empty lines follow the last one, so that a parser can look ahead without checking. */
	const uint32_t *starts;
	size_t line, line_count;
	size_t record_line; /* where the last record began */
	size_t blanks;      /* how many blank lines come just before `line` */
};

/* `text` is whole lines, followed by SIMD_SLACK zeroes. The cursor borrows all three. */
struct line_cursor line_cursor_start(struct line_index *index, const struct buf *text,
				     struct batch *batch);

/* The line comes without its newline. */
static inline struct slice line_at(const struct line_cursor *cursor, size_t line)
{
	return (struct slice){ cursor->text + cursor->starts[line],
			       cursor->text + cursor->starts[line + 1] - 1 };
}

static inline bool line_is_blank(struct slice line)
{
	return slice_empty(slice_trim_end(line));
}

static inline bool line_is_tabbed_frame(struct slice line)
{
	return *line.start == '\t' && frame_skip_address(line);
}

static inline void line_count_as_unread(struct line_cursor *cursor, size_t line)
{
	if (!cursor->batch->unread_count++) {
		cursor->batch->first_unread_line = line;
		cursor->batch->first_unread = slice_trim_end(line_at(cursor, line));
	}
}

/* Lines that hold no event: comments, source code, and the second lines of side-band records. */
static inline bool line_is_remark(struct slice line)
{
	return *line.start == '#' || (*line.start == '|' && is_digit(line.start[1])) ||
	       slice_starts(line, "\t\t");
}
