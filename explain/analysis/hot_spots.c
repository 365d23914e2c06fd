#include "explain/analysis/hot_spots.h"

#include "base/alloc.h"

struct tally {
	struct sample_site site;
	struct shares leaves, sources;
};

struct finder {
	struct interner names, spots, leaves, sources;
	VEC(struct sample_site) site_by_leaf;
	VEC(struct tally) tallies; /* by spot */
	struct shares times;       /* by spot */
};

static void add_sample(struct finder *finder, struct sample_site site, uint64_t ns)
{
	uint32_t leaf_key[] = { site.kind, intern(&finder->names, site.name, site.name_length) };
	uint32_t leaf = intern(&finder->leaves, leaf_key, sizeof(leaf_key));
	uint32_t own_key[] = { SAMPLE_IN_FUNCTION,
			       site.own ? intern_string(&finder->names, site.own) : 0 };
	uint32_t spot = intern(&finder->spots, site.own ? own_key : leaf_key, sizeof(own_key));
	*vec_slot(&finder->site_by_leaf, leaf) = site;
	struct tally *tally = vec_slot(&finder->tallies, spot);
	tally->site = site;
	shares_add(&tally->leaves, leaf, ns);
	shares_add(&tally->sources,
		   site.source ? intern(&finder->sources, &site.source, sizeof(site.source)) : 0,
		   ns);
	shares_add(&finder->times, spot, ns);
}

static struct hot_spot finish_spot(struct finder *finder, struct portion spot)
{
	struct tally *tally = &finder->tallies.items[spot.id];
	shares_rank(&tally->leaves);
	shares_rank(&tally->sources);
	struct portion leaf = shares_top(&tally->leaves);
	struct sample_site site = finder->site_by_leaf.items[leaf.id];
	site.own = tally->site.own;
	site.source = *(const char *const *)interned_data(&finder->sources,
							  shares_top_known(&tally->sources).id);
	if (site.own && (leaf.ns <= spot.ns / 2 || site.name == site.own))
		site.kind = SAMPLE_NO_STACK;
	shares_deinit(&tally->leaves);
	shares_deinit(&tally->sources);
	return (struct hot_spot){ site, spot.ns };
}

struct hot_spots hot_spots_find(const struct stacks *stacks, const struct shares *samples,
				uint64_t total_ns)
{
	struct finder finder = { 0 };
	uint64_t sampled_ns = 0;
	vec_foreach (portion, &samples->portions) {
		if (!portion->id)
			continue;
		add_sample(&finder, sample_site_of_stack(stacks, portion->id), portion->ns);
		sampled_ns += portion->ns;
	}
	shares_rank(&finder.times);
	/*
	 * Samples stand for the time that has none, unless they are too few to say much about it.
	 */
	struct hot_spots spots = { .whole_ns = sampled_ns < total_ns / 4 ? total_ns : sampled_ns };
	vec_foreach (spot, &finder.times.portions)
		vec_push(&spots.ranked, finish_spot(&finder, *spot));

	struct interner *interners[] = { &finder.names, &finder.spots, &finder.leaves,
					 &finder.sources };
	for (size_t i = 0; i < ARRAY_SIZE(interners); i++)
		interner_deinit(interners[i]);
	vec_deinit(&finder.site_by_leaf);
	vec_deinit(&finder.tallies);
	shares_deinit(&finder.times);
	return spots;
}
