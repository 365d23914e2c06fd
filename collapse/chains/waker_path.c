#include "collapse/chains/waker_path.h"

void waker_path_init(struct waker_path *path, struct chain_table *chains, uint32_t depth)
{
	*path = (struct waker_path){ .chains = chains, .depth = depth };
	vec_push(&path->runs, (struct path_run){ .scale = 1 });
}

void waker_path_deinit(struct waker_path *path)
{
	vec_deinit(&path->runs);
	vec_deinit(&path->first_runs);
}

void waker_path_clear(struct waker_path *path)
{
	for (size_t run = 1; path->first_runs.count && run < path->runs.count; run++) {
		uint32_t hop = path->runs.items[run].hop;
		path->first_runs.items[steps_get(path->chains->steps, hop)->class] = 0;
	}
	path->runs.count = 1;
	path->latest = 0;
}

bool waker_path_add(struct waker_path *path, uint32_t hop)
{
	const struct steps *steps = path->chains->steps;
	uint32_t id = path->runs.count;
	struct path_run run = { .hop = hop, .before = path->latest, .cut = id };
	if (path->chains->folds_repeats) {
		uint32_t *first = vec_slot(&path->first_runs, steps_get(steps, hop)->class);
		if (!*first) {
			*first = id;
		} else if (path->runs.items[*first].hop == hop) {
			path->latest = *first;
			return false;
		} else {
			/* With --tid, hops of one class can differ, and the farther one stays. */
			run.before = path->runs.items[*first].before;
		}
	}
	const struct path_run *before = &path->runs.items[run.before];
	struct chain_summary last = chain_summary_of_step(steps, hop);
	run.summary = chain_summary_join(&before->summary, before->scale, &last);
	run.scale = before->scale * CHAIN_HASH_FACTOR;
	if (run.summary.hops > path->depth)
		run.cut = before->cut;
	vec_push(&path->runs, run);
	path->latest = id;
	return true;
}

uint32_t waker_path_join(struct waker_path *path, uint32_t run, uint32_t chain)
{
	struct path_run *runs = path->runs.items;
	if (!chain && runs[run].chain)
		return runs[run].chain;
	uint32_t whole = chain;
	for (uint32_t left = run; left; left = runs[left].before)
		whole = chain_table_join(path->chains, runs[left].hop, whole);
	if (!chain)
		runs[run].chain = whole;
	return whole;
}

void waker_path_cut(struct waker_path *path, struct share *share)
{
	share->run = path->runs.items[share->run].cut;
	uint32_t hops_left = path->depth - path->runs.items[share->run].summary.hops;
	share->chain = chain_table_cut(path->chains, share->chain, hops_left);
}
