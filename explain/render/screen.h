/* Lays out paragraphs for a terminal, and makes the names in them safe to print there. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/text.h"

enum {
	SCREEN_COLUMNS = 100,
	SCREEN_HEADING_LINES = 2,
};

/* Set the first two members; the rest starts as zeroes. */
struct screen {
	struct buf *out;
	bool colour;
	struct buf text; /* what the next paragraph will say, not yet escaped */
};

void screen_deinit(struct screen *screen);

/*
 * Writes `text` after `lead`, which must be ASCII, and empties it. Further lines are indented as
 * far as the lead is long. A text that needs more than `max_lines` is cut short with "...".
 */
void screen_flush(struct screen *screen, const char *lead, size_t max_lines);
/* Does the same in bold. */
void screen_flush_bold(struct screen *screen, const char *lead, size_t max_lines);
/* Writes an empty line, and then a line in bold. */
void screen_heading(struct screen *screen, const char *heading);

/* Returns "43%", "<1%" or ">99%". Only nothing is "0%", and only the whole is "100%". */
struct short_text screen_percent(double part, double whole);
