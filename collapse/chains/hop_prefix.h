/*
 * What putting a whole run of hops in front does to any chain, in a form that does not grow with
 * the run: a thousand threads queued on one lock have the prefix of one.
 *
 * With repeats folding, only the chain's farthest hop that also occurs in the run matters. The
 * result is the chain from that hop on, behind what the run builds after its own last use of that
 * hop. So a prefix holds those hops for each class in the run, and the folded run itself for chains
 * that share no hop with it.
 */
#pragma once

#include "collapse/chains/links.h"

/* Set `links`; the rest starts as zeroes. */
struct prefixes {
	struct links *links;
	struct interner table;
	struct memo applied;
	struct map composed;
	VEC(uint32_t) of_hop;
};

void prefixes_deinit(struct prefixes *prefixes);

uint32_t prefix_of_hop(struct prefixes *prefixes, uint32_t hop);
/* `near` in front of `far`; or 0 if they have too many distinct hops to be worth joining. */
uint32_t prefix_compose(struct prefixes *prefixes, uint32_t near, uint32_t far);
uint32_t prefix_apply_new(struct prefixes *prefixes, uint32_t prefix, uint32_t chain);

static inline uint32_t prefix_apply(struct prefixes *prefixes, uint32_t prefix, uint32_t chain)
{
	uint32_t known = memo_get(&prefixes->applied, prefix, chain);
	return known ? known : prefix_apply_new(prefixes, prefix, chain);
}
