#include "collapse/chains/hop_prefix.h"

enum {
	MAX_CLASSES = 32
};

struct prefix_entry {
	uint32_t class;
	uint32_t run; /* what goes in front if the farthest shared hop is of that class */
};

struct prefix {
	uint32_t run; /* what goes in front of a chain that has none of the classes */
	uint32_t count;
	struct prefix_entry entries[MAX_CLASSES]; /* only `count` are stored, sorted by class */
};

void hop_prefixes_clear(struct hop_prefixes *prefixes)
{
	interner_deinit(&prefixes->ids);
	vec_deinit(&prefixes->by_hop);
	pair_memo_deinit(&prefixes->applied);
	map_deinit(&prefixes->composed);
}

size_t hop_prefixes_size(const struct hop_prefixes *prefixes)
{
	return prefixes->ids.stored_size / sizeof(struct chain) +
	       pair_memo_size(&prefixes->applied) + prefixes->composed.count;
}

static uint32_t store(struct hop_prefixes *prefixes, const struct prefix *prefix)
{
	return intern(&prefixes->ids, prefix,
		      offsetof(struct prefix, entries) + prefix->count * sizeof(*prefix->entries));
}

static struct prefix fetch(const struct hop_prefixes *prefixes, uint32_t id)
{
	struct prefix prefix = { 0 };
	memcpy(&prefix, interned_data(&prefixes->ids, id), interned_size(&prefixes->ids, id));
	return prefix;
}

uint32_t hop_prefix_of_hop(struct hop_prefixes *prefixes, uint32_t hop)
{
	uint32_t *known = vec_slot(&prefixes->by_hop, hop);
	if (*known)
		return *known;
	struct prefix prefix;
	prefix.run = chain_table_of_step(prefixes->chains, hop);
	prefix.count = prefixes->chains->folds_repeats;
	prefix.entries[0] =
		(struct prefix_entry){ steps_get(prefixes->chains->steps, hop)->class, 0 };
	return *known = store(prefixes, &prefix);
}

static const struct prefix_entry *find_entry(const struct prefix *prefix, uint32_t class)
{
	for (uint32_t i = 0; i < prefix->count; i++)
		if (prefix->entries[i].class == class)
			return &prefix->entries[i];
	return NULL;
}

static uint32_t apply(struct chain_table *chains, const struct prefix *prefix, uint32_t chain)
{
	uint32_t run = prefix->run, rest = chain;
	for (; chain && prefix->count; chain = chain_table_get(chains, chain)->next) {
		const struct prefix_entry *entry =
			find_entry(prefix, chain_table_get(chains, chain)->class);
		if (entry) {
			run = entry->run;
			rest = chain;
		}
	}
	return chain_table_prepend_run(chains, run, rest);
}

uint32_t hop_prefix_apply_new(struct hop_prefixes *prefixes, uint32_t prefix, uint32_t chain)
{
	struct prefix whole = fetch(prefixes, prefix);
	return pair_memo_set(&prefixes->applied, prefix, chain,
			     apply(prefixes->chains, &whole, chain));
}

static int compare_entries(const void *a, const void *b)
{
	const struct prefix_entry *x = a, *y = b;
	return COMPARE(x->class, y->class);
}

/* A class that occurs in both runs has its first place in the near one, and keeps that entry. */
static uint32_t compose(struct hop_prefixes *prefixes, uint32_t near_id, uint32_t far_id)
{
	struct prefix near = fetch(prefixes, near_id), far = fetch(prefixes, far_id), both = near;
	both.run = apply(prefixes->chains, &near, far.run);
	for (uint32_t i = 0; i < far.count; i++) {
		struct prefix_entry entry = far.entries[i];
		if (find_entry(&near, entry.class))
			continue;
		if (both.count == MAX_CLASSES)
			return 0;
		entry.run = apply(prefixes->chains, &near, entry.run);
		both.entries[both.count++] = entry;
	}
	qsort(both.entries, both.count, sizeof(*both.entries), compare_entries);
	return store(prefixes, &both);
}

uint32_t hop_prefix_compose(struct hop_prefixes *prefixes, uint32_t near, uint32_t far)
{
	/* The map holds the result plus 1, so that a refusal is remembered too. */
	struct map_entry *entry = map_slot(&prefixes->composed, map_pair(near, far));
	if (!entry->value)
		entry->value = 1 + (uint64_t)compose(prefixes, near, far);
	return entry->value - 1;
}
