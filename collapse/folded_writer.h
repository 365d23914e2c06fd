/* Chains as the text that flamegraph.pl reads. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "collapse/chains/chains.h"

/* Appends a line's text, without its value. */
void folded_add_line(struct buf *out, const struct chains *chains, const struct line *line);

/*
 * Writes the lines in order, equal texts as one, with values rounded down to `unit_ns`. Returns how
 * many it wrote. Write errors stay in `out`.
 */
size_t folded_write(FILE *out, const struct chains *chains, uint64_t unit_ns);
