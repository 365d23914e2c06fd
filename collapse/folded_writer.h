/* Chains as the text that flamegraph.pl reads. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "collapse/chains/chain_lines.h"

enum {
	FOLDED_SEPARATOR_BYTES = sizeof(";--") - 1
};

/* The size of a link's text. For a hop, that includes the separator before the next link. */
uint64_t folded_link_bytes(const struct chains *chains, const struct link *link);
/* The size of a whole line with this much text before this value. A zero line is not written. */
uint64_t folded_line_bytes(uint64_t text_bytes, uint64_t value);

/* Appends a line's text, without its value. */
void folded_add_line(struct buf *out, const struct chains *chains, const struct line *line);

/*
 * Writes the lines in order, equal texts as one, with values rounded down to `unit_ns`. Returns how
 * many it wrote. Write errors stay in `out`.
 */
size_t folded_write(FILE *out, const struct chains *chains, uint64_t unit_ns);
