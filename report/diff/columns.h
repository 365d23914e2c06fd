/* Two profiles as the lines "stack BEFORE AFTER" that flamegraph.pl draws as a differential graph.
 */
#pragma once

#include <stdio.h>

#include "trace/profile.h"

/*
 * Writes them in order, with BEFORE multiplied by `factor` and values rounded to `decimals`.
 * Returns how many. Write errors stay in `out`.
 */
size_t columns_write(FILE *out, const struct profile *before, const struct profile *after,
		     double factor, int decimals);
