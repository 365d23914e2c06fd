#include "collapse/chains/chain_totals.h"

enum {
	MAX_SEARCHED = 8 /* up to this many totals are found quicker without an index */
};

static void forget_totals(struct chain_totals *totals)
{
	vec_foreach (total, &totals->all)
		if (total->earlier.items)
			vec_deinit(&total->earlier);
	if (totals->all.count > MAX_SEARCHED) {
		vec_deinit(&totals->all);
		map_deinit(&totals->index);
	}
	totals->all.count = totals->marks.count = totals->newest = 0;
}

void chain_totals_deinit(struct chain_totals *totals)
{
	forget_totals(totals);
	vec_deinit(&totals->all);
	vec_deinit(&totals->marks);
}

uint64_t chain_totals_open_mark(struct chain_totals *totals)
{
	vec_push(&totals->marks, (struct totals_mark){ ++totals->last_mark, true });
	totals->open_marks++;
	return totals->last_mark;
}

void chain_totals_close_mark(struct chain_totals *totals, uint64_t mark)
{
	if (!--totals->open_marks) {
		forget_totals(totals);
		return;
	}
	/* A binary search, written so that it compiles without branches. */
	struct totals_mark *found = totals->marks.items;
	for (size_t left = totals->marks.count; left > 1; left -= left / 2)
		found += found[left / 2].mark <= mark ? left / 2 : 0;
	found->open = false;

	if (totals->marks.count > 2 * totals->open_marks + MAX_SEARCHED) {
		size_t kept = 0;
		vec_foreach (each, &totals->marks)
			if (each->open)
				totals->marks.items[kept++] = *each;
		totals->marks.count = kept;
	}
}

static struct chain_total *total_at(const struct chain_totals *totals, uint32_t position)
{
	return &totals->all.items[position - 1];
}

static uint32_t find_total(const struct chain_totals *totals, uint32_t chain)
{
	if (totals->all.count > MAX_SEARCHED)
		return map_get(&totals->index, chain);
	uint32_t position = totals->all.count;
	while (position && total_at(totals, position)->chain != chain)
		position--;
	return position;
}

static void make_newest(struct chain_totals *totals, uint32_t position)
{
	struct chain_total *total = total_at(totals, position);
	if (totals->newest == position)
		return;
	if (total->newer)
		total_at(totals, total->newer)->older = total->older;
	if (total->older)
		total_at(totals, total->older)->newer = total->newer;
	total->newer = 0;
	total->older = totals->newest;
	if (totals->newest)
		total_at(totals, totals->newest)->newer = position;
	totals->newest = position;
}

static uint32_t add_total(struct chain_totals *totals, uint32_t chain)
{
	vec_push(&totals->all,
		 (struct chain_total){ .chain = chain, .last.mark = totals->last_mark });
	uint32_t count = totals->all.count;
	if (count > MAX_SEARCHED)
		for (uint32_t position = totals->index.count + 1; position <= count; position++)
			map_slot(&totals->index, total_at(totals, position)->chain)->value =
				position;
	make_newest(totals, count);
	return count;
}

/* Drops the snapshots that no open mark would read. */
static void prune_snapshots(const struct chain_totals *totals, struct chain_total *total)
{
	const struct totals_mark *mark = totals->marks.items, *end = mark + totals->marks.count;
	size_t kept = 0;
	vec_foreach (snapshot, &total->earlier) {
		bool needed = false;
		for (; mark < end && mark->mark <= snapshot->mark; mark++)
			needed |= mark->open;
		if (needed)
			total->earlier.items[kept++] = *snapshot;
	}
	total->earlier.count = kept;
}

void chain_totals_add(struct chain_totals *totals, uint32_t chain, uint64_t ns)
{
	uint32_t position = find_total(totals, chain);
	if (!position)
		position = add_total(totals, chain);
	struct chain_total *total = total_at(totals, position);
	if (total->last.mark != totals->last_mark) {
		if (total->earlier.count > totals->open_marks + totals->marks.count)
			prune_snapshots(totals, total);
		vec_push(&total->earlier, total->last);
		total->last = (struct total_snapshot){ totals->last_mark, total->ns };
		make_newest(totals, position);
	}
	total->ns += ns;
}

/* The first snapshot from a mark on has the value that the total had at that mark. */
static uint64_t ns_at_mark(const struct chain_total *total, uint64_t mark)
{
	if (!total->earlier.count || vec_last(&total->earlier)->mark < mark)
		return total->last.ns;
	const struct total_snapshot *snapshot = total->earlier.items;
	for (size_t left = total->earlier.count; left > 1; left -= left / 2)
		snapshot += snapshot[left / 2 - 1].mark < mark ? left / 2 : 0;
	return snapshot->ns;
}

void chain_totals_since(const struct chain_totals *totals, uint64_t mark, share_vec *shares)
{
	vec_reserve(shares, shares->count + totals->all.count);
	struct share *next = shares->items + shares->count;
	for (uint32_t position = totals->newest; position;) {
		const struct chain_total *total = total_at(totals, position);
		if (total->last.mark < mark)
			break;
		*next++ = (struct share){ .chain = total->chain,
					  .ns = total->ns - ns_at_mark(total, mark) };
		position = total->older;
	}
	shares->count = next - shares->items;
}
