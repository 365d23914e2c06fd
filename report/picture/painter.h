/* Turns chains, and folded lines that a user gave us, into lines of boxes. */
#pragma once

#include "collapse/chains/chains.h"
#include "explain/rules/folded_parts.h"
#include "report/picture/boxes.h"

/*
 * Adds the lines of one group to `out`, with their values in nanoseconds. `stack_role` is for the
 * stacks that are neither a wake's nor a CPU sample's.
 */
void paint_chains(struct profile *out, struct boxes *boxes, const struct chains *chains,
		  uint32_t group, enum box_role stack_role);

/* The same, a link at a time. A painter serves one set of chains. */
struct painter;

struct painter *painter_create(struct boxes *boxes, enum box_role stack_role);
void painter_destroy(struct painter *painter);
/* The boxes of one link, without the rest of its chain. They are valid until the next call. */
struct profile_line paint_link(struct painter *painter, const struct chains *chains,
			       const struct link *link);

enum folded_style {
	PAINT_PLAIN,        /* the lines are not wake chains, so every frame gets a plain box */
	PAINT_FULL_CHAINS,  /* every frame gets a box */
	PAINT_BRIEF_CHAINS, /* wake stacks and plumbing get none */
};

typedef VEC(uint32_t) line_index_vec;

/* Adds some of the lines of the profile of `parts` to `out`. */
void paint_folded(struct profile *out, struct boxes *boxes, const struct folded_parts *parts,
		  const line_index_vec *indexes, enum folded_style style);
