/*
 * The hops that lead from one sleeper to its waker, to that thread's waker, and so on. A path tells
 * what a chain becomes when those hops are put in front of it, without building the result. That
 * matters where nearly every result is different and few of them will be printed.
 *
 * A path keeps the runs that its hops have folded to as it grew. For the hops A B A C:
 *
 *     hops so far    -    A    A B    A B A    A B A C
 *     run            -    A    A B    A        A C
 *
 * A chain that shares no hop with the path goes behind the latest run. Any other folds at its
 * farthest shared hop, and goes behind the run that came before that hop was first added. So behind
 * all four hops, the chain C B D becomes the run A and the chain B D.
 */
#pragma once

#include "collapse/chains/chain_table.h"
#include "collapse/chains/chain_totals.h"

struct path_run {
	uint32_t hop;    /* its last */
	uint32_t before; /* the run without that hop */
	uint32_t cut;    /* the run without the hops beyond the depth */
	uint32_t chain;  /* its id in the table once it has been built on its own, or 0 */
	uint64_t scale;  /* see chain_summary_join() */
	struct chain_summary summary;
};

struct waker_path {
	struct chain_table *chains;
	uint32_t depth;            /* as in struct chain_options */
	VEC(struct path_run) runs; /* run 0 is the empty one */
	uint32_t latest;           /* the run that all hops so far fold to */
	/* By class: the first run that ended in such a hop, or 0. It is empty without folding. */
	VEC(uint32_t) first_runs;
};

void waker_path_init(struct waker_path *path, struct chain_table *chains, uint32_t depth);
void waker_path_deinit(struct waker_path *path);

/* Leaves a path of no hops. Shares that refer to its runs lose their meaning. */
void waker_path_clear(struct waker_path *path);
/* Adds a hop at the far end. Returns false if that led back to an earlier run. */
bool waker_path_add(struct waker_path *path, uint32_t hop);

/* Puts all hops so far in front of a share that has no run, by setting its `run` and `chain`. */
static inline void waker_path_prepend(const struct waker_path *path, struct share *share)
{
	share->run = path->latest;
	if (!path->chains->folds_repeats)
		return;
	for (uint32_t rest = share->chain; rest;) {
		const struct chain *chain = chain_table_get(path->chains, rest);
		if (chain->class < path->first_runs.count && path->first_runs.items[chain->class]) {
			share->run = path->runs.items[path->first_runs.items[chain->class]].before;
			share->chain = rest;
		}
		rest = chain->next;
	}
}

/* The summary of the whole chain that a share stands for. */
static inline struct chain_summary waker_path_summary(const struct waker_path *path,
						      struct share share)
{
	const struct path_run *run = &path->runs.items[share.run];
	return chain_summary_join(&run->summary, run->scale,
				  &chain_table_get(path->chains, share.chain)->summary);
}

/* The slow path of waker_path_build(). */
uint32_t waker_path_join(struct waker_path *path, uint32_t run, uint32_t chain);

/* Builds the whole chain that a share stands for. */
static inline uint32_t waker_path_build(struct waker_path *path, struct share share)
{
	return share.run ? waker_path_join(path, share.run, share.chain) : share.chain;
}

/* Drops from a share all that follows the waker at the path's depth, which must not be 0. */
void waker_path_cut(struct waker_path *path, struct share *share);
