/* Lays raw text out for a terminal. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/text.h"

enum {
	SCREEN_COLUMNS = 100
};

/* Set the first two; the rest starts as zeroes. */
struct screen {
	struct buf *out;
	bool colour;
	struct buf text; /* raw: what the next paragraph will say */
};

void screen_deinit(struct screen *screen);

/*
 * Writes `text` after `lead` and empties it. It is wrapped under its own start, and cut short with
 * "..." after `max_lines`. `lead` is ASCII.
 */
void screen_flush(struct screen *screen, const char *lead, size_t max_lines);
/* The same in bold. */
void screen_flush_bold(struct screen *screen, const char *lead, size_t max_lines);
/* An empty line, then a line in bold. */
void screen_heading(struct screen *screen, const char *heading);

/* "43%", "<1%" or ">99%": it says 0% and 100% only of nothing and of all. */
struct short_text screen_percent(double part, double whole);
