/* What the options of a verb mean for counted stacks, which have no timeline. */
#pragma once

#include <stdio.h>

#include "collapse/chains/chain_options.h"
#include "sources/load.h"

/* Fails if an option needs events, or asks for a view that the stacks are not. */
int counted_check_options(const struct loaded *loaded, const struct chain_options *chain,
			  struct error *err);

/* By --thread and --match. */
bool counted_line_passes(const struct profile *profile, struct profile_line line,
			 const struct filter *filter);

/*
 * Writes the lines that pass as folded lines, in order, and returns how many. Values that are times
 * are rounded down to `unit_ns`. Write errors stay in `out`.
 */
size_t counted_write(FILE *out, const struct profile *profile, const struct filter *filter,
		     uint64_t unit_ns);
