/*
 * Makes chains from their far end, each once. A chain is the id of its first link, and a hop is a
 * chain of one LINK_HOP that was cut there.
 */
#pragma once

#include "collapse/chains/chains.h"
#include "collapse/chains/pair_memo.h"

/* Set the first three; the rest starts as zeroes. */
struct links {
	struct chains *chains; /* where the links go */
	bool fold_repeats;
	uint32_t depth; /* to cut at while building, which only works without folding; or 0 */

	struct interner ids;
	VEC(uint32_t) link_of_id;
	/* By link. Hops that would print the same without --tid share a class. */
	VEC(uint32_t) hop_of, class_of;
	struct map joined;
	struct memo prepended;
	VEC(uint32_t) pending;
};

void links_deinit(struct links *links);

/* A link that has no `next`. */
uint32_t links_add(struct links *links, struct link link);
/* `merged_waker` is the waker as it prints without --tid. */
uint32_t links_add_hop(struct links *links, struct link hop, uint32_t merged_waker);

static inline uint32_t links_next(const struct links *links, uint32_t chain)
{
	return links->chains->links.items[chain].next;
}

uint32_t links_prepend_new(struct links *links, uint32_t hop, uint32_t chain);

/* Puts a hop in front of a chain, or of nothing; a repeat folds. */
static inline uint32_t links_prepend(struct links *links, uint32_t hop, uint32_t chain)
{
	uint32_t known = memo_get(&links->prepended, hop, chain);
	return known ? known : links_prepend_new(links, hop, chain);
}

/* Puts all of `hops`, a chain of nothing else, in front of `chain`. */
uint32_t links_concatenate(struct links *links, uint32_t hops, uint32_t chain);
/* Drops all that follows the `depth`th waker. */
uint32_t links_cut(struct links *links, uint32_t chain, uint32_t depth);
