/*
 * Finds the lines with the most time among millions, in a fixed amount of memory.
 *
 * The hash of a line chooses one bucket of four entries. A line that has an entry there adds its
 * time to it, and a new line takes a free entry. If none is free, the new time and the four entries
 * all lose the same amount, until one of them is used up. This is the summary of Misra and Gries.
 * An entry never has more time than its line, and a line with over a fifth of all time that came to
 * its bucket is sure to have an entry in the end.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heavy_line {
	uint64_t hash;       /* of the whole line */
	uint64_t ns;         /* 0 in a free entry */
	uint32_t text_bytes; /* of the whole line */
	uint32_t shortened;  /* the number of the line that it is shortened to */
};

enum {
	HEAVY_LINES_PER_BUCKET = 4,
	HEAVY_LINES_QUEUED = 8,
};

struct heavy_lines {
	struct heavy_line *entries;
	size_t buckets;
	/* The latest lines wait here while their buckets are fetched from memory. */
	struct heavy_line queue[HEAVY_LINES_QUEUED];
	size_t added;
};

void heavy_lines_init(struct heavy_lines *lines, size_t buckets);
void heavy_lines_deinit(struct heavy_lines *lines);

void heavy_lines_add(struct heavy_lines *lines, struct heavy_line line);
/*
 * Moves the entries with at least `min_ns` to the front, the heaviest first, and returns how many
 * they are. Nothing can be added afterwards.
 */
size_t heavy_lines_rank(struct heavy_lines *lines, uint64_t min_ns);
