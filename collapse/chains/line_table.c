#include "collapse/chains/line_table.h"

#include "base/clock.h"
#include "collapse/folded_writer.h"

void line_table_init(struct line_table *table, struct chain_builder *builder)
{
	*table = (struct line_table){ .builder = builder };
	chain_table_init(&table->chains, &builder->steps, false, 0);
}

void line_table_clear(struct line_table *table)
{
	chain_table_clear(&table->chains);
	pair_memo_deinit(&table->numbers);
	table->builder->result->lines.count = 0;
	table->text_bytes = 0;
}

void line_table_finish(struct line_table *table)
{
	struct chains *result = table->builder->result;
	pair_memo_deinit(&table->numbers);
	vec_deinit(&table->pending);

	size_t kept = 0;
	vec_foreach (line, &result->lines) {
		result->total_ns += line->ns;
		if (line->ns)
			result->lines.items[kept++] = *line;
	}
	result->lines.count = kept;

	vec_foreach (chain, &table->chains.by_id) {
		struct link link = steps_get(table->chains.steps, chain->summary.first)->link;
		link.next = chain->next;
		vec_push(&result->links, link);
	}
	chain_table_deinit(&table->chains);
}

static uint32_t add_line(struct line_table *table, uint32_t head, uint32_t chain)
{
	struct chains *result = table->builder->result;
	struct line_head start = table->builder->heads.by_id.items[head];
	vec_push(&result->lines, (struct line){ start.group, start.thread, chain, 0 });
	table->text_bytes += line_table_text_bytes(
		table, start.thread, &chain_table_get(&table->chains, chain)->summary);
	return pair_memo_set(&table->numbers, head, chain, result->lines.count);
}

uint32_t line_table_find(struct line_table *table, uint32_t head, uint32_t chain)
{
	uint32_t known = pair_memo_get(&table->numbers, head, chain);
	return known ? known : add_line(table, head, chain);
}

/* Each chain's note holds its copy, so that an end which many chains share is copied once. */
static uint32_t copy_chain(struct line_table *table, uint32_t chain)
{
	const struct chain_table *originals = &table->builder->chains;
	for (; chain && !chain_table_get(originals, chain)->note;
	     chain = chain_table_get(originals, chain)->next)
		vec_push(&table->pending, chain);
	uint32_t copy = chain_table_get(originals, chain)->note;
	while (table->pending.count) {
		struct chain *original =
			chain_table_get(originals, table->pending.items[--table->pending.count]);
		copy = chain_table_join(&table->chains, original->summary.first, copy);
		original->note = copy;
	}
	return copy;
}

void line_table_add_shares(struct line_table *table, uint32_t head, const struct share *shares,
			   size_t count)
{
	struct chain_builder *builder = table->builder;
	for (const struct share *share = shares; share < shares + count; share++) {
		uint32_t chain = waker_path_build(&builder->path, *share);
		uint32_t copy = chain_table_get(&builder->chains, chain)->note;
		if (!copy)
			copy = copy_chain(table, chain);
		uint32_t number = pair_memo_get(&table->numbers, head, copy);
		if (!number)
			number = add_line(table, head, copy);
		line_table_get(table, number)->ns += share->ns;
	}
}

uint64_t line_table_text_bytes(const struct line_table *table, uint32_t thread,
			       const struct chain_summary *summary)
{
	/* No separator follows the last hop of a chain that --depth has cut. */
	return interned_size(&table->builder->result->names, thread) + summary->text_bytes -
	       (summary->end ? 0 : FOLDED_SEPARATOR_BYTES);
}

uint64_t line_table_unit_ns(const struct line_table *table)
{
	return table->builder->options->unit_ns ?: NS_PER_US;
}

uint64_t line_table_line_bytes(const struct line_table *table, const struct line *line)
{
	const struct chain *chain = chain_table_get(&table->chains, line->link);
	return folded_line_bytes(line_table_text_bytes(table, line->thread, &chain->summary),
				 line->ns / line_table_unit_ns(table));
}

uint64_t line_table_bytes(const struct line_table *table)
{
	uint64_t bytes = 0;
	vec_foreach (line, &table->builder->result->lines)
		bytes += line_table_line_bytes(table, line);
	return bytes;
}
