/* Sums by folded line, for the stackcollapse verbs. A line is a run of labels, each stored once. */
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
 * Writes "label;label SUM" in the bytewise order of the text before the sum, with each sum divided
 * by `unit` and zeroes left out. Returns how many lines. Errors stay in `out`.
 */
size_t totals_write(struct totals *totals, FILE *out, uint64_t unit, unsigned threads);
