/* Reads text a line at a time. LF, CRLF and CR all end one, and a byte order mark is dropped. */
#pragma once

#include "base/buf.h"
#include "base/input.h"
#include "base/slice.h"

enum {
	LINES_HEAD_SIZE = 64 << 10, /* an input's kind is told from so much of its start */
	LINE_SIZE_LIMIT = 16 << 20,
};

/* Set `rest`; the other member starts as NULL. */
struct line_splitter {
	struct slice rest;
	const char
		*newline; /* the next LF, or the end; it saves a search for each line of CR text */
};

/*
 * Takes a line, unless no line end is left. A CR at the very end has to wait for what follows it,
 * unless the text `is_whole`; its last line then needs no end either.
 */
bool lines_take(struct line_splitter *splitter, bool is_whole, struct slice *line);

/* Peeks at the start of an input. Binary data gives no lines. Returns 0 or -1. */
int lines_peek(struct input *input, struct line_splitter *head, struct error *err);

/* Gets each line with its number. The text is valid during the call. It stops the reading by -1. */
typedef int line_reader(void *context, struct slice line, uint64_t number, struct error *err);

int lines_read(struct input *input, line_reader *read, void *context, struct error *err);

/* The lines that a source could not read. All zeroes is none. */
struct unread_lines {
	uint64_t count, first;
};

static inline void unread_lines_add(struct unread_lines *unread, uint64_t number)
{
	if (!unread->count++)
		unread->first = number;
}

/* Appends a sentence about them, if there are any. */
void unread_lines_tell(struct buf *out, struct unread_lines unread, const char *input_name);
