/*
 * Reads folded lines, "frame;frame;frame VALUE", from any tool. A value may have decimals or an
 * exponent, and its unit is not known. Line ends, a byte order mark, blank lines, "# " comments and
 * a title above the lines change nothing.
 */
#pragma once

#include "base/input.h"
#include "collapse/profile.h"

enum {
	FOLDED_MAX_LINE_SIZE = 16 << 20,
	FOLDED_MAX_LINES = 20 * 1000 * 1000, /* that differ */
};

/* What the user should be told of a file that was read. */
struct folded_notes {
	uint64_t skipped,
		first_skipped; /* lines that are no folded lines, and the first's number */
	bool two_columns;      /* every line had two values: the second was taken */
};

/* 1 if the input starts as folded lines and not as a capture or perf text, 0 if not, or -1. */
int folded_detect(struct input *input, struct error *err);

/* Fills an empty profile. A file with no folded line is an error. */
int folded_read(struct input *input, struct profile *profile, struct folded_notes *notes,
		struct error *err);

/* The notes as a message that the caller frees, or NULL if there is nothing to tell. */
char *folded_notes_text(const struct folded_notes *notes, const char *name);
