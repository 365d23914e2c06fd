#include "collapse/stackcollapse/radix.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"

enum {
	SMALL_COUNT = 40,
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
};

/* Items whose keys agree in all words before `depth`. */
struct range {
	struct radix_item *items;
	size_t count, depth;
	bool fetched; /* their `word` is the one at `depth` already */
};

struct sorter {
	radix_fetch *fetch;
	const void *context;
	VEC(struct range) todo; /* in place of recursion, as keys may be 100,000 words long */
	struct radix_item *spare;
};

static void sort_small(struct sorter *sorter, struct range range)
{
	struct radix_item *items = range.items;
	for (size_t i = 1; i < range.count; i++) {
		struct radix_item item = items[i];
		size_t place = i;
		for (; place && items[place - 1].word > item.word; place--)
			items[place] = items[place - 1];
		items[place] = item;
	}
	for (size_t start = 0, end; start < range.count; start = end) {
		for (end = start + 1; end < range.count && items[end].word == items[start].word;)
			end++;
		if (end - start > 1 && items[start].word)
			vec_push(&sorter->todo, (struct range){ items + start, end - start,
								range.depth + 1, false });
	}
}

/* Deals the items out into ranges, by the highest eight bits in which their words differ. */
static void split(struct sorter *sorter, struct range range, uint64_t differing)
{
	int top = 64 - __builtin_clzll(differing), shift = top > DIGIT_BITS ? top - DIGIT_BITS : 0;
	size_t places[DIGITS] = { 0 }, start = 0;
	for (size_t i = 0; i < range.count; i++)
		places[range.items[i].word >> shift & (DIGITS - 1)]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t count = places[digit];
		if (count > 1)
			vec_push(&sorter->todo,
				 (struct range){ range.items + start, count, range.depth, true });
		places[digit] = start;
		start += count;
	}
	for (size_t i = 0; i < range.count; i++)
		sorter->spare[places[range.items[i].word >> shift & (DIGITS - 1)]++] =
			range.items[i];
	memcpy(range.items, sorter->spare, range.count * sizeof(*range.items));
}

static void refine(struct sorter *sorter, struct range range)
{
	if (!range.fetched)
		sorter->fetch(sorter->context, range.items, range.count, range.depth);
	uint64_t differing = 0;
	for (size_t i = 1; range.count > SMALL_COUNT && i < range.count; i++)
		differing |= range.items[i].word ^ range.items[0].word;
	if (differing)
		split(sorter, range, differing);
	else
		sort_small(sorter, range);
}

void radix_cut(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context,
	       size_t block_size, struct radix_cuts *cuts)
{
	struct sorter sorter = { fetch, context,
				 .spare = xreallocarray(NULL, count, sizeof(*items)) };
	vec_push(&cuts->at, count);
	vec_push(&sorter.todo, (struct range){ items, count, 0, false });
	while (sorter.todo.count) {
		/*
		 * Ranges come off this stack from the last item to the first, so the cuts do too.
		 */
		struct range range = sorter.todo.items[--sorter.todo.count];
		size_t start = range.items - items;
		if (range.count > block_size)
			refine(&sorter, range);
		else if (start && *vec_last(&cuts->at) - start >= block_size)
			vec_push(&cuts->at, start);
	}
	vec_push(&cuts->at, 0);
	vec_deinit(&sorter.todo);
	free(sorter.spare);
}

void radix_sort(struct radix_item *items, size_t count, radix_fetch *fetch, const void *context)
{
	/* With blocks of one item, nothing is left to sort. */
	struct radix_cuts cuts = { 0 };
	radix_cut(items, count, fetch, context, 1, &cuts);
	vec_deinit(&cuts.at);
}
