/*
 * Stores each chain once, as its first step and the id of the rest. Chains are built from their far
 * end, so they share that end, and two chains are equal if their ids are. The id 0 stands for no
 * chain. A chain without an end is a run: hops that --depth has cut off, or that will be put in
 * front of another chain.
 */
#pragma once

#include "collapse/chains/pair_memo.h"
#include "collapse/chains/steps.h"

/* What the budget needs to know of a chain. It can be had for two parts without joining them. */
struct chain_summary {
	uint64_t hash;       /* of its steps, and so the same in every table */
	uint64_t text_bytes; /* the sum over its steps */
	uint32_t hops;
	uint32_t first;      /* the step */
	uint32_t last_waker; /* the name, if it has a hop */
	uint32_t end;        /* the step, or 0 in a run */
};

/* The hash of a chain is that of its first step, plus this times the hash of the rest. */
#define CHAIN_HASH_FACTOR 0x9e3779b97f4a7c15ULL

static inline struct chain_summary chain_summary_of_step(const struct steps *steps, uint32_t id)
{
	const struct step *step = steps_get(steps, id);
	return (struct chain_summary){ .hash = step->hash,
				       .text_bytes = step->text_bytes,
				       .hops = step->link.is_hop,
				       .first = id,
				       .last_waker = step->link.waker,
				       .end = step->link.is_hop ? 0 : id };
}

/* The summary of `run` in front of `rest`. `scale` is CHAIN_HASH_FACTOR to the run's length. */
static inline struct chain_summary chain_summary_join(const struct chain_summary *run,
						      uint64_t scale,
						      const struct chain_summary *rest)
{
	return (struct chain_summary){
		.hash = run->hash + scale * rest->hash,
		.text_bytes = run->text_bytes + rest->text_bytes,
		.hops = run->hops + rest->hops,
		.first = run->first ? run->first : rest->first,
		.last_waker = rest->hops ? rest->last_waker : run->last_waker,
		.end = rest->end,
	};
}

struct chain {
	uint32_t class; /* of its first step */
	uint32_t next;  /* the chain after its first step */
	uint32_t note;  /* starts as 0, and is for whoever takes the results of the sweep */
	/* The first chain that was made with this one as its `next`. Many never get a second. */
	uint32_t first_longer;
	struct chain_summary summary;
};

struct chain_table {
	const struct steps *steps;
	bool folds_repeats;
	/* Where chain_table_prepend() cuts, or 0. That is only possible if repeats do not fold. */
	uint32_t depth;

	VEC(struct chain) by_id;
	VEC(uint32_t) by_only_step;
	struct map by_step_and_next; /* but for those that are a `first_longer` */
	struct pair_memo prepended, cut;
	VEC(uint32_t) pending; /* a stack of steps, for the functions that rebuild a chain */
};

void chain_table_init(struct chain_table *table, const struct steps *steps, bool folds_repeats,
		      uint32_t depth);
void chain_table_deinit(struct chain_table *table);
/* Forgets all chains. Their ids will be given to others. */
void chain_table_clear(struct chain_table *table);
/* How many chains and remembered results it holds, as a measure of its memory. */
size_t chain_table_size(const struct chain_table *table);

/* The pointer is valid until a chain is added. */
static inline struct chain *chain_table_get(const struct chain_table *table, uint32_t chain)
{
	return &table->by_id.items[chain];
}

/* Puts a step in front of a chain, or of nothing. It neither folds nor cuts. */
uint32_t chain_table_join(struct chain_table *table, uint32_t step, uint32_t chain);

/* The chain that has only this step. */
static inline uint32_t chain_table_of_step(struct chain_table *table, uint32_t step)
{
	uint32_t known = step < table->by_only_step.count ? table->by_only_step.items[step] : 0;
	return known ? known : chain_table_join(table, step, 0);
}

/* The slow path of chain_table_prepend(). */
uint32_t chain_table_prepend_new(struct chain_table *table, uint32_t hop, uint32_t chain);

/*
 * Puts a hop in front of a chain, or of nothing, by the table's rules. If repeats fold and the
 * chain has a hop of the same class, the result is the chain from that hop on.
 */
static inline uint32_t chain_table_prepend(struct chain_table *table, uint32_t hop, uint32_t chain)
{
	uint32_t known = pair_memo_get(&table->prepended, hop, chain);
	return known ? known : chain_table_prepend_new(table, hop, chain);
}

/* Does the same with each hop of a run, from its last to its first. */
uint32_t chain_table_prepend_run(struct chain_table *table, uint32_t run, uint32_t chain);
/* The chain that has the same hops, and another step for its end. */
uint32_t chain_table_with_end(struct chain_table *table, uint32_t chain, uint32_t end);
/* Drops all that follows the `depth`th waker. A depth of 0 leaves nothing. */
uint32_t chain_table_cut(struct chain_table *table, uint32_t chain, uint32_t depth);
