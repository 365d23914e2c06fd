#include "collapse/chains/chain_totals.h"

enum {
	MAX_SEARCHED = 8
};

static void forget_totals(struct tally *tally)
{
	vec_foreach (total, &tally->totals)
		if (total->earlier.items)
			vec_deinit(&total->earlier);
	if (tally->totals.count > MAX_SEARCHED) {
		vec_deinit(&tally->totals);
		map_deinit(&tally->index);
	}
	tally->totals.count = tally->marks.count = tally->newest = 0;
}

void tally_deinit(struct tally *tally)
{
	forget_totals(tally);
	vec_deinit(&tally->totals);
	vec_deinit(&tally->marks);
}

uint64_t tally_open_mark(struct tally *tally)
{
	vec_push(&tally->marks, (struct tally_mark){ ++tally->last_mark, true });
	tally->open_marks++;
	return tally->last_mark;
}

void tally_close_mark(struct tally *tally, uint64_t mark)
{
	if (!--tally->open_marks) {
		forget_totals(tally);
		return;
	}
	struct tally_mark *found = tally->marks.items;
	for (size_t left = tally->marks.count; left > 1; left -= left / 2)
		found += found[left / 2].mark <= mark ? left / 2 : 0;
	found->open = false;

	if (tally->marks.count > 2 * tally->open_marks + MAX_SEARCHED) {
		size_t kept = 0;
		vec_foreach (each, &tally->marks)
			if (each->open)
				tally->marks.items[kept++] = *each;
		tally->marks.count = kept;
	}
}

static struct tally_total *total_at(const struct tally *tally, uint32_t position)
{
	return &tally->totals.items[position - 1];
}

static uint32_t find_total(const struct tally *tally, uint32_t chain)
{
	if (tally->totals.count > MAX_SEARCHED)
		return map_get(&tally->index, chain);
	uint32_t position = tally->totals.count;
	while (position && total_at(tally, position)->chain != chain)
		position--;
	return position;
}

static void make_newest(struct tally *tally, uint32_t position)
{
	struct tally_total *total = total_at(tally, position);
	if (tally->newest == position)
		return;
	if (total->newer)
		total_at(tally, total->newer)->older = total->older;
	if (total->older)
		total_at(tally, total->older)->newer = total->newer;
	total->newer = 0;
	total->older = tally->newest;
	if (tally->newest)
		total_at(tally, tally->newest)->newer = position;
	tally->newest = position;
}

static uint32_t add_total(struct tally *tally, uint32_t chain)
{
	vec_push(&tally->totals,
		 (struct tally_total){ .chain = chain, .last.mark = tally->last_mark });
	uint32_t count = tally->totals.count;
	if (count > MAX_SEARCHED)
		for (uint32_t position = tally->index.count + 1; position <= count; position++)
			map_slot(&tally->index, total_at(tally, position)->chain)->value = position;
	make_newest(tally, count);
	return count;
}

/* Drops the steps that no open mark would read. */
static void prune_steps(const struct tally *tally, struct tally_total *total)
{
	const struct tally_mark *mark = tally->marks.items, *end = mark + tally->marks.count;
	size_t kept = 0;
	vec_foreach (step, &total->earlier) {
		bool needed = false;
		for (; mark < end && mark->mark <= step->mark; mark++)
			needed |= mark->open;
		if (needed)
			total->earlier.items[kept++] = *step;
	}
	total->earlier.count = kept;
}

void tally_add(struct tally *tally, uint32_t chain, uint64_t ns)
{
	uint32_t position = find_total(tally, chain);
	if (!position)
		position = add_total(tally, chain);
	struct tally_total *total = total_at(tally, position);
	if (total->last.mark != tally->last_mark) {
		if (total->earlier.count > tally->open_marks + tally->marks.count)
			prune_steps(tally, total);
		vec_push(&total->earlier, total->last);
		total->last = (struct tally_step){ tally->last_mark, total->ns };
		make_newest(tally, position);
	}
	total->ns += ns;
}

static uint64_t ns_at_mark(const struct tally_total *total, uint64_t mark)
{
	if (!total->earlier.count || vec_last(&total->earlier)->mark < mark)
		return total->last.ns;
	const struct tally_step *step = total->earlier.items;
	for (size_t left = total->earlier.count; left > 1; left -= left / 2)
		step += step[left / 2 - 1].mark < mark ? left / 2 : 0;
	return step->ns;
}

void tally_since(const struct tally *tally, uint64_t mark, share_vec *shares)
{
	for (uint32_t position = tally->newest; position;) {
		const struct tally_total *total = total_at(tally, position);
		if (total->last.mark < mark)
			break;
		vec_push(shares,
			 (struct share){ total->chain, total->ns - ns_at_mark(total, mark) });
		position = total->older;
	}
}
