/*
 * Sets two runs side by side as "stack BEFORE AFTER" lines, for flamegraph.pl to draw a difference.
 */
#pragma once

#include <stdio.h>

#include "collapse/chains/chains.h"
#include "explain/diff/diff_input.h"

enum column {
	COLUMN_BEFORE,
	COLUMN_AFTER,
	COLUMN_COUNT,
};

struct folded_row {
	const char *stack;
	double values[COLUMN_COUNT];
};

/* All zeroes is an empty one. */
struct folded_columns {
	struct interner stacks;
	VEC(struct folded_row) rows; /* by the id of the stack, less 1 */
	double totals[COLUMN_COUNT];
	char *budget_notes[COLUMN_COUNT]; /* NULL unless the budget shortened that run's chains */
};

/*
 * Fills a column with the lines of a run that has been explained. The options shape the lines of a
 * trace, whose values are microseconds.
 */
void folded_columns_fill(struct folded_columns *columns, enum column column, struct diff_input *run,
			 const struct chain_options *options, bool keep_idle);
/*
 * Writes the lines in order, with BEFORE multiplied by `factor`, and returns how many it wrote.
 * Nothing may be added afterwards. Write errors stay in `out`.
 */
size_t folded_columns_write(struct folded_columns *columns, FILE *out, double factor);
void folded_columns_deinit(struct folded_columns *columns);
