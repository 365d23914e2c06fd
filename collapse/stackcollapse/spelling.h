/*
 * Orders and spells lines that are runs of labels. A label stands in a line either before a ';' or
 * at the end; once those two forms of all labels are ranked, lines compare as their ranks do.
 */
#pragma once

#include "base/buf.h"
#include "base/intern.h"
#include "collapse/stackcollapse/radix.h"

struct spelling {
	struct buf text;  /* "label;" for each in turn, then slack */
	uint32_t *starts; /* in `text`, by label, and one more */
	uint32_t *ranks;  /* from 1, by 2 * label + whether it ends the line */
	unsigned rank_bits;
};

/* No label holds a ';' or a control byte. */
void spelling_init(struct spelling *spelling, const struct interner *labels);
void spelling_deinit(struct spelling *spelling);

/* For items whose key is `size` labels. The context is a spelling. */
radix_fetch spelling_fetch;

/* Appends "label;label VALUE" and a newline. There is at least one label. */
void spelling_add_line(struct buf *out, const struct spelling *spelling, const uint32_t *labels,
		       size_t count, uint64_t value);
