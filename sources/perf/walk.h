/* The parser's place among the lines of one chunk. */
#pragma once

#include "sources/perf/frame.h"
#include "sources/perf/parser.h"

struct walk {
	struct parser *parser;
	struct batch *batch;
	const char *text;
	const uint32_t *starts; /* of each line, and of two empty ones after the last */
	size_t line, line_count;
	size_t record_line; /* where the last record began */
	size_t guessed_end; /* of the last stack that was looked up whole */
	size_t blanks;      /* how many blank lines lie just behind */
};

struct walk walk_start(struct parser *parser, const struct chunk *chunk, struct batch *batch);

static inline struct slice line_at(const struct walk *walk, size_t line)
{
	return (struct slice){ walk->text + walk->starts[line],
			       walk->text + walk->starts[line + 1] - 1 };
}

static inline bool is_blank(struct slice line)
{
	return slice_empty(slice_trim_end(line));
}

static inline bool is_tabbed_frame(struct slice line)
{
	return *line.start == '\t' && frame_skip_address(line);
}

static inline void count_unread(struct walk *walk, size_t line)
{
	if (!walk->batch->unread_count++) {
		walk->batch->first_unread_line = line;
		walk->batch->first_unread = slice_trim_end(line_at(walk, line));
	}
}

/* Lines that hold no event: comments, source code, and the second lines of side-band records. */
static inline bool is_remark(struct slice line)
{
	return *line.start == '#' || (*line.start == '|' && is_digit(line.start[1])) ||
	       slice_starts(line, "\t\t");
}

/* Reads the frames that belong to the header on the walk's line, and moves past them. */
void walk_frames(struct walk *walk, struct perf_record *record, struct slice rest);
/* Reads a stack that starts on the walk's line, with a tab. */
void walk_stack(struct walk *walk);
