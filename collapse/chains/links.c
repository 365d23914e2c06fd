#include "collapse/chains/links.h"

#include "base/alloc.h"

void links_deinit(struct links *links)
{
	interner_deinit(&links->ids);
	vec_deinit(&links->link_of_id);
	map_deinit(&links->joined);
	vec_deinit(&links->hop_of);
	vec_deinit(&links->class_of);
	memo_deinit(&links->prepended);
	vec_deinit(&links->pending);
}

static uint32_t push_link(struct links *links, struct link link, uint32_t hop, uint32_t class)
{
	uint32_t id = links->chains->links.count;
	if (id == UINT32_MAX)
		out_of_memory();
	vec_push(&links->chains->links, link);
	*vec_slot(&links->hop_of, id) = hop;
	*vec_slot(&links->class_of, id) = class;
	return id;
}

uint32_t links_add(struct links *links, struct link link)
{
	uint32_t *id = vec_slot(&links->link_of_id, intern(&links->ids, &link, sizeof(link)));
	if (!*id)
		*id = push_link(links, link, 0, 0);
	return *id;
}

uint32_t links_add_hop(struct links *links, struct link hop, uint32_t merged_waker)
{
	uint32_t id = links_add(links, hop);
	if (!links->hop_of.items[id]) {
		hop.waker = merged_waker;
		uint32_t class = links_add(links, hop);
		links->hop_of.items[id] = id;
		links->class_of.items[id] = class;
	}
	return id;
}

/* With no folding and no cutting. */
static uint32_t join(struct links *links, uint32_t hop, uint32_t chain)
{
	if (!chain)
		return hop;
	struct map_entry *entry = map_slot(&links->joined, map_pair(hop, chain));
	if (!entry->value) {
		struct link link = links->chains->links.items[hop];
		link.next = chain;
		entry->value = push_link(links, link, hop, links->class_of.items[hop]);
	}
	return entry->value;
}

uint32_t links_cut(struct links *links, uint32_t chain, uint32_t depth)
{
	size_t base = links->pending.count;
	uint32_t rest = chain;
	for (; depth && rest && links->hop_of.items[rest]; depth--, rest = links_next(links, rest))
		vec_push(&links->pending, links->hop_of.items[rest]);
	if (!depth && rest)
		for (chain = 0; links->pending.count > base; links->pending.count--)
			chain = join(links, *vec_last(&links->pending), chain);
	links->pending.count = base;
	return chain;
}

static uint32_t find_class(const struct links *links, uint32_t chain, uint32_t class)
{
	while (chain && links->class_of.items[chain] != class)
		chain = links_next(links, chain);
	return chain;
}

uint32_t links_prepend_new(struct links *links, uint32_t hop, uint32_t chain)
{
	uint32_t result = 0;
	if (links->fold_repeats)
		result = find_class(links, chain, links->class_of.items[hop]);
	if (!result)
		result = join(links, hop,
			      links->depth ? links_cut(links, chain, links->depth - 1) : chain);
	return memo_set(&links->prepended, hop, chain, result);
}

uint32_t links_concatenate(struct links *links, uint32_t hops, uint32_t chain)
{
	size_t base = links->pending.count;
	for (; hops; hops = links_next(links, hops))
		vec_push(&links->pending, links->hop_of.items[hops]);
	while (links->pending.count > base)
		chain = links_prepend(links, links->pending.items[--links->pending.count], chain);
	return chain;
}
