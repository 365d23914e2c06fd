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
	table->builder->result->bin_times.count = table->last_bin_times.count = 0;
	table->text_bytes = 0;
}

void line_table_add_to_bin(struct line_table *table, uint32_t number, uint64_t ns)
{
	bin_time_vec *times = &table->builder->result->bin_times;
	uint32_t *last = vec_slot(&table->last_bin_times, number - 1), bin = table->builder->bin;
	if (!*last || times->items[*last - 1].bin != bin) {
		vec_push(times, (struct bin_time){ number - 1, bin, 0 });
		*last = times->count;
	}
	times->items[*last - 1].ns += ns;
}

/* Lines without time have none in any bin, so the others can simply be counted. */
static void finish_bin_times(struct line_table *table)
{
	struct chains *result = table->builder->result;
	bin_times_merge(&result->bin_times, result->lines.count,
			table->builder->options->bins.count);
	uint32_t lines = 0, previous = UINT32_MAX;
	vec_foreach (time, &result->bin_times) {
		lines += time->line != previous;
		previous = time->line;
		time->line = lines - 1;
	}
	vec_deinit(&table->last_bin_times);
}

void line_table_finish(struct line_table *table)
{
	struct chains *result = table->builder->result;
	pair_memo_deinit(&table->numbers);
	vec_deinit(&table->pending);
	if (table->builder->options->bins.count)
		finish_bin_times(table);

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
	const struct chain_summary *summary = &chain_table_get(&table->chains, chain)->summary;
	uint32_t far_end =
		start.far_end ?: steps_get(table->chains.steps, summary->end)->details.far_end;
	vec_push(&result->lines, (struct line){ start.group, start.thread, chain, far_end, 0 });
	table->text_bytes += line_table_text_bytes(table, start.thread, summary);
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
		line_table_add(table, number, share->ns);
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
