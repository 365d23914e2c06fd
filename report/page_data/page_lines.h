/*
 * The lines of a page's graphs, stored so that what they share is there only once. A run is some
 * boxes of one role, such as a stack. A piece is some runs, such as a hop. A tail is a piece and
 * the tail that follows it, so it stands for the rest of a line.
 */
#pragma once

#include "base/map.h"
#include "collapse/chains/chain_lines.h"
#include "report/picture/boxes.h"

/* All zeroes is an empty one. */
struct line_store {
	struct boxes boxes;
	struct interner runs, pieces;
	struct map tail_ids;
	struct buf tails; /* packed, in the order of their ids, which count from 1 */
};

struct page_line {
	uint32_t tail;
	uint32_t tag; /* see report/page_data/tags.h */
	double value; /* only if its set has no bins */
};

/* The lines of one view at one level of detail. All zeroes is an empty one. */
struct line_set {
	VEC(struct page_line) lines;
	bin_time_vec times; /* merged */
};

/* `tags` has one for each line of the chains, which must have bin times. */
void line_set_add_chains(struct line_set *set, struct line_store *store,
			 const struct chains *chains, const uint32_t *tags,
			 enum box_role stack_role, uint32_t bin_count);
/* Adds lines of the store's boxes. */
void line_set_add_profile(struct line_set *set, struct line_store *store,
			  const struct profile *lines, uint32_t tag);
/* Makes one bin of every `factor`, which leaves `bin_count`. */
void line_set_coarsen(struct line_set *set, uint32_t factor, uint32_t bin_count);
/* How many bin times that would leave. */
size_t line_set_count_times(const struct line_set *set, uint32_t factor);
void line_set_add_json(struct buf *out, const char *key, const struct line_set *set);
void line_set_deinit(struct line_set *set);

/* Adds members to an open object. */
void line_store_add_json(struct buf *out, struct line_store *store);
void line_store_deinit(struct line_store *store);
