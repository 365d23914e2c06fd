/*
 * A prefix describes what putting a whole run of hops in front does to any chain. It does not grow
 * with the run: a thousand threads that queue on one lock have the prefix of one.
 *
 * When repeats fold, what matters is the farthest hop of the chain that also occurs in the run. The
 * result is the chain from that hop on, behind the hops that come before its first place in the
 * run. So a prefix holds those hops, folded, for each class in the run. For chains that share no
 * hop with the run, it holds the whole run, folded.
 *
 * For example, the run A B A C has this prefix:
 *
 *     the chain's farthest shared hop    A    B    C    none
 *     what goes in front                 -    A    A    A C
 *
 * In front of the chain C B D it gives A B D, since B is farther than C.
 */
#pragma once

#include "collapse/chains/chain_table.h"

/* Prefixes have ids from 1. Set `chains`; the rest starts as zeroes. */
struct hop_prefixes {
	struct chain_table *chains;
	struct interner ids;
	VEC(uint32_t) by_hop;
	struct pair_memo applied;
	struct map composed;
};

/* Frees all prefixes. The table can then be used again. */
void hop_prefixes_clear(struct hop_prefixes *prefixes);
/* A measure of its memory, in the unit of chain_table_size(). */
size_t hop_prefixes_size(const struct hop_prefixes *prefixes);

uint32_t hop_prefix_of_hop(struct hop_prefixes *prefixes, uint32_t hop);
/*
 * The prefix of `near` in front of `far`, or 0 if they have too many classes to be worth joining.
 */
uint32_t hop_prefix_compose(struct hop_prefixes *prefixes, uint32_t near, uint32_t far);

/* The slow path of hop_prefix_apply(). */
uint32_t hop_prefix_apply_new(struct hop_prefixes *prefixes, uint32_t prefix, uint32_t chain);

/* Puts the run that a prefix stands for in front of a chain. */
static inline uint32_t hop_prefix_apply(struct hop_prefixes *prefixes, uint32_t prefix,
					uint32_t chain)
{
	uint32_t known = pair_memo_get(&prefixes->applied, prefix, chain);
	return known ? known : hop_prefix_apply_new(prefixes, prefix, chain);
}
