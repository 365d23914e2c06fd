#include "collapse/chains/hop_prefix.h"

enum {
	MAX_CLASSES = 32
};

struct prefix_entry {
	uint32_t class, hops;
};

struct prefix {
	uint32_t hops; /* for a chain that has none of the classes */
	uint32_t count;
	struct prefix_entry entries[MAX_CLASSES]; /* only `count` are stored, sorted by class */
};

void prefixes_deinit(struct prefixes *prefixes)
{
	interner_deinit(&prefixes->table);
	memo_deinit(&prefixes->applied);
	vec_deinit(&prefixes->of_hop);
	map_deinit(&prefixes->composed);
}

static uint32_t store(struct prefixes *prefixes, const struct prefix *prefix)
{
	return intern(&prefixes->table, prefix,
		      offsetof(struct prefix, entries) + prefix->count * sizeof(*prefix->entries));
}

static struct prefix fetch(const struct prefixes *prefixes, uint32_t id)
{
	struct prefix prefix = { 0 };
	memcpy(&prefix, interned_data(&prefixes->table, id), interned_size(&prefixes->table, id));
	return prefix;
}

uint32_t prefix_of_hop(struct prefixes *prefixes, uint32_t hop)
{
	uint32_t *known = vec_slot(&prefixes->of_hop, hop);
	if (*known)
		return *known;
	struct prefix prefix;
	prefix.hops = hop;
	prefix.count = prefixes->links->fold_repeats;
	prefix.entries[0] = (struct prefix_entry){ prefixes->links->class_of.items[hop], 0 };
	return *known = store(prefixes, &prefix);
}

static const struct prefix_entry *find_entry(const struct prefix *prefix, uint32_t class)
{
	for (uint32_t i = 0; i < prefix->count; i++)
		if (prefix->entries[i].class == class)
			return &prefix->entries[i];
	return NULL;
}

static uint32_t apply(struct links *links, const struct prefix *prefix, uint32_t chain)
{
	uint32_t hops = prefix->hops, rest = chain;
	for (; chain && prefix->count; chain = links_next(links, chain)) {
		const struct prefix_entry *entry = find_entry(prefix, links->class_of.items[chain]);
		if (entry) {
			hops = entry->hops;
			rest = chain;
		}
	}
	return links_concatenate(links, hops, rest);
}

uint32_t prefix_apply_new(struct prefixes *prefixes, uint32_t prefix, uint32_t chain)
{
	struct prefix whole = fetch(prefixes, prefix);
	return memo_set(&prefixes->applied, prefix, chain, apply(prefixes->links, &whole, chain));
}

static int compare_entries(const void *a, const void *b)
{
	const struct prefix_entry *x = a, *y = b;
	return COMPARE(x->class, y->class);
}

static uint32_t compose(struct prefixes *prefixes, uint32_t near_id, uint32_t far_id)
{
	struct prefix near = fetch(prefixes, near_id), far = fetch(prefixes, far_id), both = near;
	both.hops = apply(prefixes->links, &near, far.hops);
	for (uint32_t i = 0; i < far.count; i++) {
		struct prefix_entry entry = far.entries[i];
		if (find_entry(&near, entry.class))
			continue;
		if (both.count == MAX_CLASSES)
			return 0;
		entry.hops = apply(prefixes->links, &near, entry.hops);
		both.entries[both.count++] = entry;
	}
	qsort(both.entries, both.count, sizeof(*both.entries), compare_entries);
	return store(prefixes, &both);
}

uint32_t prefix_compose(struct prefixes *prefixes, uint32_t near, uint32_t far)
{
	struct map_entry *entry = map_slot(&prefixes->composed, map_pair(near, far));
	if (!entry->value)
		entry->value = 1 + (uint64_t)compose(prefixes, near, far);
	return entry->value - 1;
}
