/*
 * The lines so far. Their chains are copied to a table of their own, since the sweep forgets its
 * chains from time to time.
 */
#pragma once

#include "collapse/chains/chain_builder.h"

struct line_table {
	struct chain_builder *builder; /* the lines are those of its result */
	struct chain_table chains; /* until line_table_finish(), a line's `link` is an id here */
	struct pair_memo numbers;  /* of the lines, by head and chain */
	VEC(uint32_t) pending;
	VEC(uint32_t) last_bin_times; /* by line: its latest in the result, plus 1 */
	uint64_t text_bytes;          /* of all lines, without their values */
};

void line_table_init(struct line_table *table, struct chain_builder *builder);
/* Forgets all lines. */
void line_table_clear(struct line_table *table);
/* Completes the builder's result, in which lines without time are left out, and frees the table. */
void line_table_finish(struct line_table *table);

/* Lines have numbers from 1. The pointer is valid until a line is added. */
static inline struct line *line_table_get(const struct line_table *table, uint32_t number)
{
	return &table->builder->result->lines.items[number - 1];
}

/* The slow path of line_table_add(). */
void line_table_add_to_bin(struct line_table *table, uint32_t number, uint64_t ns);

/* Time is taken back by adding its negative. */
static inline void line_table_add(struct line_table *table, uint32_t number, uint64_t ns)
{
	line_table_get(table, number)->ns += ns;
	if (table->builder->options->bins.count)
		line_table_add_to_bin(table, number, ns);
}

/* The number of a line, which starts with no time if it is new. `chain` is of this table. */
uint32_t line_table_find(struct line_table *table, uint32_t head, uint32_t chain);
/* Adds shares from the sweep to the lines of their whole chains. It uses the `note` of chains. */
void line_table_add_shares(struct line_table *table, uint32_t head, const struct share *shares,
			   size_t count);

/* The size of the text before the value, in a line that starts with this thread's name. */
uint64_t line_table_text_bytes(const struct line_table *table, uint32_t thread,
			       const struct chain_summary *summary);
/* The size of a line as folded_write() would print it with the options' unit. */
uint64_t line_table_line_bytes(const struct line_table *table, const struct line *line);
/* The same for all lines together. */
uint64_t line_table_bytes(const struct line_table *table);
uint64_t line_table_unit_ns(const struct line_table *table);
