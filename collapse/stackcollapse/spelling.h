/*
 * Orders and writes lines that are arrays of labels, without building their text to compare it.
 *
 * A label stands in a line in one of two forms: followed by ';', or at the end. The two may sort
 * differently, since "a" comes before "a1" while "a;" comes after it. So both forms of every label
 * are sorted once, and each gets its rank. Two lines then compare as their arrays of ranks do.
 */
#pragma once

#include "base/buf.h"
#include "base/intern.h"
#include "collapse/stackcollapse/radix.h"

struct spelling {
	struct buf text;    /* "label;" for each label in turn, and then some slack */
	uint32_t *starts;   /* where each label starts in `text`, and where the last ends */
	uint32_t *ranks;    /* at 2 * label, plus 1 if it ends the line; ranks count from 1 */
	unsigned rank_bits; /* how many bits a rank needs */
};

/* No label holds a ';' or a control byte. */
void spelling_init(struct spelling *spelling, const struct interner *labels);
void spelling_deinit(struct spelling *spelling);

/* Packs ranks into words, for items whose key is `size` labels. The context is a spelling. */
radix_fetch spelling_fetch;

/* Appends "label;label VALUE" and a newline. There is at least one label. */
void spelling_add_line(struct buf *out, const struct spelling *spelling, const uint32_t *labels,
		       size_t count, uint64_t value);
