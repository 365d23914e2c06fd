#include "collapse/chains/budget.h"

#include <sys/param.h>

#include "collapse/chains/heavy_lines.h"
#include "collapse/chains/sweep.h"
#include "collapse/folded_writer.h"

enum {
	BATCH_SHARES = 32,
	BYTES_PER_TABLE_ENTRY = 64, /* roughly */
	/* With four entries in each, there is one for every 256 bytes that could be spared. */
	BUDGET_BYTES_PER_BUCKET = 1024,
	MIN_BUCKETS = 4096,
	/*
	 * If the shortened lines alone exceed the budget, a line that has one part in HEAVY_PARTS
	 * of all time is still worth sparing. Such lines may add one part in EXTRA_PARTS of the
	 * budget.
	 */
	HEAVY_PARTS = 1000,
	EXTRA_PARTS = 8,
	FAR_OVER_BUDGET = 4, /* times the budget */
};

static uint64_t budget_of(const struct line_table *lines)
{
	const struct chain_options *options = lines->builder->options;
	/* Lines of at most one hop cannot be shortened, so measuring them would be of no use. */
	if (!chain_options_follow_wakers(options) || options->depth == 1)
		return CHAIN_BUDGET_NONE;
	return options->budget_bytes ?: CHAIN_BUDGET_DEFAULT;
}

/* The first sweep, which is the only one if the lines fit. */
struct whole_lines {
	struct sweep sweep;
	struct line_table *lines;
	uint64_t budget_bytes;
	uint64_t next_check; /* the text_bytes at which to measure the lines again */
};

static void take_whole(void *context, uint32_t head, const share_vec *shares)
{
	struct whole_lines *whole = context;
	struct line_table *lines = whole->lines;
	line_table_add_shares(lines, head, shares->items, shares->count);
	/*
	 * The size of a line depends on its value, and a line under one unit has none. So measuring
	 * means visiting all lines, and is only done again after they have grown by an eighth.
	 */
	if (lines->text_bytes <= whole->next_check)
		return;
	whole->sweep.stopped |= line_table_bytes(lines) > whole->budget_bytes;
	whole->next_check = lines->text_bytes + lines->text_bytes / 8;
}

bool budget_try_whole_lines(struct line_table *lines)
{
	struct whole_lines whole = { .sweep = { .builder = lines->builder,
						.sink = { take_whole, &whole } },
				     .lines = lines,
				     .budget_bytes = budget_of(lines),
				     .next_check = budget_of(lines) };
	/*
	 * The chains that the sweep builds are mostly those of the lines, so they may take about as
	 * much memory as the budget. That is not so where --depth cuts them after folding.
	 */
	const struct chain_options *options = lines->builder->options;
	if (!options->depth || options->keep_repeats)
		whole.sweep.extra_room = whole.budget_bytes / BYTES_PER_TABLE_ENTRY;
	sweep_run(&whole.sweep);
	return !whole.sweep.stopped && line_table_bytes(lines) <= whole.budget_bytes;
}

struct line_start {
	uint32_t head, first_hop, last_waker;
};

/* The second sweep shortens every line. The third gives the heaviest their time back. */
struct shortener {
	struct sweep sweep;
	struct line_table *lines;
	uint64_t max_text_bytes; /* past which the second sweep gives up */
	struct pair_memo tails;  /* by last waker and end: the chain from [more waits] on */
	struct interner starts;
	struct line_start latest;
	uint32_t latest_id;
	struct map numbers; /* of the shortened lines, by start and end */
	struct heavy_lines heavy;
	/* The hashes of the lines to spare. If two lines have one hash, both are simply spared. */
	struct map spared;
};

static uint64_t hash_of_line(uint32_t head, const struct chain_summary *summary)
{
	return (summary->hash + head) * CHAIN_HASH_FACTOR;
}

static uint32_t shorten(struct shortener *shortener, const struct chain_summary *whole)
{
	struct chain_table *chains = &shortener->lines->chains;
	uint32_t tail = pair_memo_get(&shortener->tails, whole->last_waker, whole->end);
	if (!tail) {
		uint32_t hop =
			steps_more_waits(&shortener->lines->builder->steps, whole->last_waker);
		tail = chain_table_join(chains, hop,
					whole->end ? chain_table_of_step(chains, whole->end) : 0);
		pair_memo_set(&shortener->tails, whole->last_waker, whole->end, tail);
	}
	return chain_table_join(chains, whole->first, tail);
}

/*
 * All that tells one shortened line from another. Shares that come together mostly differ only in
 * their ends, so the rest is looked up only when it changes.
 */
static uint64_t key_of_shortened(struct shortener *shortener, uint32_t head,
				 const struct chain_summary *whole)
{
	struct line_start start = { head, whole->first, whole->last_waker };
	if (!shortener->latest_id || memcmp(&start, &shortener->latest, sizeof(start)) != 0) {
		shortener->latest = start;
		shortener->latest_id = intern(&shortener->starts, &start, sizeof(start));
	}
	return map_pair(shortener->latest_id, whole->end);
}

static uint32_t find_shortened(struct shortener *shortener, uint64_t key, uint32_t head,
			       const struct chain_summary *whole)
{
	struct map_entry *known = map_slot(&shortener->numbers, key);
	if (!known->value)
		known->value = line_table_find(shortener->lines, head, shorten(shortener, whole));
	return known->value;
}

static void add_shortened(struct shortener *shortener, uint32_t head, uint32_t number,
			  const struct chain_summary *whole, uint64_t ns)
{
	struct line_table *lines = shortener->lines;
	line_table_add(lines, number, ns);
	lines->builder->result->shortened_ns += ns;
	uint64_t bytes = line_table_text_bytes(lines, line_table_get(lines, number)->thread, whole);
	if (bytes <= UINT32_MAX)
		heavy_lines_add(&shortener->heavy, (struct heavy_line){ hash_of_line(head, whole),
									ns, bytes, number });
}

/* The lines do not fit the caches, so each pass has the memory of the next one fetched. */
static void add_batch(struct shortener *shortener, uint32_t head, const struct share *shares,
		      size_t count)
{
	struct line_table *lines = shortener->lines;
	struct chain_summary wholes[BATCH_SHARES];
	uint64_t keys[BATCH_SHARES];
	uint32_t numbers[BATCH_SHARES];
	for (size_t i = 0; i < count; i++) {
		wholes[i] = waker_path_summary(&lines->builder->path, shares[i]);
		keys[i] = wholes[i].hops < 2 ? 0 : key_of_shortened(shortener, head, &wholes[i]);
		map_prefetch(&shortener->numbers, keys[i]);
	}
	for (size_t i = 0; i < count; i++) {
		numbers[i] = keys[i] ? find_shortened(shortener, keys[i], head, &wholes[i]) : 0;
		if (numbers[i])
			__builtin_prefetch(line_table_get(lines, numbers[i]), 1);
		else
			line_table_add_shares(lines, head, &shares[i], 1);
	}
	for (size_t i = 0; i < count; i++)
		if (numbers[i])
			add_shortened(shortener, head, numbers[i], &wholes[i], shares[i].ns);
}

static void take_shortened(void *context, uint32_t head, const share_vec *shares)
{
	struct shortener *shortener = context;
	for (size_t i = 0; i < shares->count; i += BATCH_SHARES)
		add_batch(shortener, head, shares->items + i, MIN(shares->count - i, BATCH_SHARES));
	shortener->sweep.stopped |= shortener->lines->text_bytes > shortener->max_text_bytes;
}

/* Chooses the lines to spare, the heaviest first, as far as they fit in `room_bytes`. */
static void choose_spared(struct shortener *shortener, uint64_t room_bytes, uint64_t min_ns)
{
	struct line_table *lines = shortener->lines;
	VEC(uint64_t) spared_ns = { 0 }; /* by shortened line */
	size_t count = heavy_lines_rank(&shortener->heavy, min_ns);
	for (size_t i = 0; i < count; i++) {
		struct heavy_line heavy = shortener->heavy.entries[i];
		const struct line *shortened = line_table_get(lines, heavy.shortened);
		uint64_t *so_far_ns = vec_slot(&spared_ns, heavy.shortened);
		/*
		 * The exact value is not known yet, but the shortened line's is at least as much.
		 */
		uint64_t cost = folded_line_bytes(heavy.text_bytes,
						  shortened->ns / line_table_unit_ns(lines));
		/* A shortened line that gives up the last of its time frees its own room. */
		uint64_t freed = *so_far_ns + heavy.ns == shortened->ns
					 ? line_table_line_bytes(lines, shortened)
					 : 0;
		if (cost > room_bytes + freed)
			continue;
		room_bytes = room_bytes + freed - cost;
		*so_far_ns += heavy.ns;
		map_slot(&shortener->spared, heavy.hash);
	}
	vec_deinit(&spared_ns);
}

static void move_if_spared(struct shortener *shortener, uint32_t head, struct share share)
{
	struct line_table *lines = shortener->lines;
	struct chain_summary whole = waker_path_summary(&lines->builder->path, share);
	if (whole.hops < 2 || !map_find(&shortener->spared, hash_of_line(head, &whole)))
		return;
	uint32_t number = line_table_find(lines, head, shorten(shortener, &whole));
	line_table_add(lines, number, -share.ns);
	lines->builder->result->shortened_ns -= share.ns;
	line_table_add_shares(lines, head, &share, 1);
}

static void take_spared(void *shortener, uint32_t head, const share_vec *shares)
{
	vec_foreach (share, shares)
		move_if_spared(shortener, head, *share);
}

static uint64_t total_ns(const struct line_table *lines)
{
	uint64_t ns = 0;
	vec_foreach (line, &lines->builder->result->lines)
		ns += line->ns;
	return ns;
}

static void spare_heavy_lines(struct shortener *shortener, uint64_t budget_bytes)
{
	struct line_table *lines = shortener->lines;
	uint64_t least_bytes = line_table_bytes(lines), heavy_ns = total_ns(lines) / HEAVY_PARTS;
	uint64_t unit_ns = line_table_unit_ns(lines);
	if (least_bytes <= budget_bytes)
		choose_spared(shortener, budget_bytes - least_bytes, unit_ns);
	else
		choose_spared(shortener, budget_bytes / EXTRA_PARTS,
			      heavy_ns > unit_ns ? heavy_ns : unit_ns);
	heavy_lines_deinit(&shortener->heavy);

	if (shortener->spared.count)
		sweep_run(&(struct sweep){ .builder = lines->builder,
					   .sink = { take_spared, shortener },
					   .hops_only = true });
}

/* Gives up, and returns false, if the text of the shortened lines passes `max_text_bytes`. */
static bool try_shortened_lines(struct line_table *lines, uint64_t max_text_bytes)
{
	uint64_t budget_bytes = budget_of(lines);
	struct shortener shortener = { .sweep = { .builder = lines->builder,
						  .sink = { take_shortened, &shortener } },
				       .lines = lines,
				       .max_text_bytes = max_text_bytes };
	heavy_lines_init(&shortener.heavy, MIN_BUCKETS + budget_bytes / BUDGET_BYTES_PER_BUCKET);
	sweep_run(&shortener.sweep);
	if (shortener.sweep.stopped)
		heavy_lines_deinit(&shortener.heavy);
	else
		spare_heavy_lines(&shortener, budget_bytes);
	pair_memo_deinit(&shortener.tails);
	interner_deinit(&shortener.starts);
	map_deinit(&shortener.numbers);
	map_deinit(&shortener.spared);
	return !shortener.sweep.stopped;
}

void budget_add_shortened_lines(struct line_table *lines)
{
	struct chain_builder *builder = lines->builder;
	builder->chains_multiply = true;
	if (builder->options->may_drop_lent_stacks) {
		if (try_shortened_lines(lines, FAR_OVER_BUDGET * budget_of(lines)))
			return;
		line_table_clear(lines);
		builder->result->shortened_ns = 0;
		builder->drops_lent_stacks = true;
	}
	try_shortened_lines(lines, UINT64_MAX);
}
