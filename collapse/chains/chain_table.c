#include "collapse/chains/chain_table.h"

#include "base/alloc.h"

void chain_table_init(struct chain_table *table, const struct steps *steps, bool folds_repeats,
		      uint32_t depth)
{
	*table = (struct chain_table){ .steps = steps,
				       .folds_repeats = folds_repeats,
				       .depth = depth };
	vec_resize(&table->by_id, 1);
}

void chain_table_deinit(struct chain_table *table)
{
	vec_deinit(&table->by_id);
	vec_deinit(&table->by_only_step);
	map_deinit(&table->by_step_and_next);
	pair_memo_deinit(&table->prepended);
	pair_memo_deinit(&table->cut);
	vec_deinit(&table->pending);
}

void chain_table_clear(struct chain_table *table)
{
	table->by_id.count = 1;
	table->by_only_step.count = 0;
	map_clear(&table->by_step_and_next);
	pair_memo_deinit(&table->prepended);
	pair_memo_deinit(&table->cut);
}

size_t chain_table_size(const struct chain_table *table)
{
	return table->by_id.count + pair_memo_size(&table->prepended) + pair_memo_size(&table->cut);
}

static uint32_t add_chain(struct chain_table *table, uint32_t step, uint32_t next)
{
	if (table->by_id.count == UINT32_MAX)
		out_of_memory();
	struct chain chain = { .class = steps_get(table->steps, step)->class,
			       .next = next,
			       .summary = chain_summary_of_step(table->steps, step) };
	if (next)
		chain.summary = chain_summary_join(&chain.summary, CHAIN_HASH_FACTOR,
						   &chain_table_get(table, next)->summary);
	vec_push(&table->by_id, chain);
	return table->by_id.count - 1;
}

uint32_t chain_table_join(struct chain_table *table, uint32_t step, uint32_t chain)
{
	if (!chain) {
		uint32_t *known = vec_slot(&table->by_only_step, step);
		if (!*known)
			*known = add_chain(table, step, 0);
		return *known;
	}
	uint32_t longer = chain_table_get(table, chain)->first_longer;
	if (!longer) {
		longer = add_chain(table, step, chain);
		chain_table_get(table, chain)->first_longer = longer;
	}
	if (chain_table_get(table, longer)->summary.first == step)
		return longer;
	struct map_entry *entry = map_slot(&table->by_step_and_next, map_pair(step, chain));
	if (!entry->value)
		entry->value = add_chain(table, step, chain);
	return entry->value;
}

/* Pushes up to `count` steps from the front of a chain on the stack of pending ones. */
static void push_steps(struct chain_table *table, uint32_t chain, uint32_t count)
{
	for (; chain && count; count--, chain = chain_table_get(table, chain)->next)
		vec_push(&table->pending, chain_table_get(table, chain)->summary.first);
}

uint32_t chain_table_cut(struct chain_table *table, uint32_t chain, uint32_t depth)
{
	if (!depth)
		return 0;
	if (chain_table_get(table, chain)->summary.hops < depth)
		return chain;
	uint32_t run = pair_memo_get(&table->cut, depth, chain);
	if (run)
		return run;
	size_t base = table->pending.count;
	push_steps(table, chain, depth);
	while (table->pending.count > base)
		run = chain_table_join(table, table->pending.items[--table->pending.count], run);
	return pair_memo_set(&table->cut, depth, chain, run);
}

static uint32_t prepend(struct chain_table *table, uint32_t hop, uint32_t chain)
{
	uint32_t class = steps_get(table->steps, hop)->class;
	if (table->folds_repeats)
		for (uint32_t rest = chain; rest; rest = chain_table_get(table, rest)->next)
			if (chain_table_get(table, rest)->class == class)
				return rest;
	if (steps_get(table->steps, chain_table_get(table, chain)->summary.first)->is_last_wanted)
		return chain;
	if (table->depth)
		chain = chain_table_cut(table, chain, table->depth - 1);
	return chain_table_join(table, hop, chain);
}

uint32_t chain_table_prepend_new(struct chain_table *table, uint32_t hop, uint32_t chain)
{
	return pair_memo_set(&table->prepended, hop, chain, prepend(table, hop, chain));
}

uint32_t chain_table_prepend_run(struct chain_table *table, uint32_t run, uint32_t chain)
{
	size_t base = table->pending.count;
	push_steps(table, run, UINT32_MAX);
	while (table->pending.count > base)
		chain = chain_table_prepend(table, table->pending.items[--table->pending.count],
					    chain);
	return chain;
}

uint32_t chain_table_with_end(struct chain_table *table, uint32_t chain, uint32_t end)
{
	size_t base = table->pending.count;
	push_steps(table, chain, chain_table_get(table, chain)->summary.hops);
	chain = chain_table_of_step(table, end);
	while (table->pending.count > base)
		chain = chain_table_join(table, table->pending.items[--table->pending.count],
					 chain);
	return chain;
}
