/* Reads the frames of a record, which stand below its header or at the end of it. */
#pragma once

#include "sources/perf/parse/frame_cache.h"
#include "sources/perf/parse/line_cursor.h"
#include "sources/perf/parse/stack_cache.h"

/* Set frames.table; the rest starts as zeroes. */
struct stack_parser {
	struct frame_cache frames;
	struct stack_cache stacks;
	/* The line where the last stack was guessed to end. Set it to 0 for each new chunk. */
	size_t guessed_end;
};

void stack_parser_deinit(struct stack_parser *parser);

/* Both add the frames to the cursor's batch, and move the cursor past them. */

/* The cursor is on the record's header, and `rest` is what follows the header's fields. */
void stack_parser_read_frames(struct stack_parser *parser, struct line_cursor *cursor,
			      struct perf_record *record, struct slice rest);
/* The cursor is on the first line of a stack, which starts with a tab. */
void stack_parser_read_stack(struct stack_parser *parser, struct line_cursor *cursor);
