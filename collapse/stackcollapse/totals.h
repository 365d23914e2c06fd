/*
 * Keeps the sum of each folded line, for the stackcollapse verbs. A line is an array of labels, and
 * the text of each label is stored once.
 */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "base/intern.h"

struct queued_line {
	size_t size;
	uint64_t hash, value;
};

/* All zeroes is an empty one. */
struct totals {
	struct interner labels; /* none holds a ';' or a control byte */
	struct interner lines;
	VEC(uint64_t) sums; /* by line */
	/* Lines wait here while their place in the table is fetched from memory. */
	struct queued_line queue[16];
	size_t queued_count;
	struct buf queued_labels;
};

void totals_deinit(struct totals *totals);

/* There is at least one label. A sum that would pass 64 bits stays at the largest value. */
void totals_add(struct totals *totals, const uint32_t *labels, size_t count, uint64_t value);

/*
 * Writes each line as "label;label SUM", in the bytewise order of the text before the sum. Sums are
 * divided by `unit`, and lines that come to 0 are left out. Returns how many were written. A
 * failure to write shows in ferror(out).
 */
size_t totals_write(struct totals *totals, FILE *out, uint64_t unit, unsigned threads);
