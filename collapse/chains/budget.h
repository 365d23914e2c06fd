/*
 * Fills a table of lines within the budget of its options. docs/sweep.md explains the method.
 *
 * A line with two hops or more can be shortened: it keeps its first hop, and then has [more waits],
 * its last waker and its end. All time of one chain is either shortened or not, so a line that
 * stays whole has exactly the value that it would have without a budget.
 */
#pragma once

#include "collapse/chains/line_table.h"

/* Adds all lines whole. If they turn out not to fit, it gives up and returns false. */
bool budget_try_whole_lines(struct line_table *lines);
/* Adds all lines to an empty table, shortened but for the heaviest that there is room for. */
void budget_add_shortened_lines(struct line_table *lines);
