#include "explain/diff/folded_columns.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collapse/folded_writer.h"
#include "explain/rules/idle_line.h"

/* Adds a value to the row of `stack`, and empties that buffer for the next line. */
static void add_value(struct folded_columns *columns, enum column column, struct buf *stack,
		      double value)
{
	uint32_t id = intern(&columns->stacks, stack->data, stack->size);
	struct folded_row *row = vec_slot(&columns->rows, id - 1);
	row->stack = interned_string(&columns->stacks, id);
	row->values[column] += value;
	columns->totals[column] += value;
	stack->size = 0;
}

static uint32_t unless_idle(void *idle, uint32_t thread, const struct span *span)
{
	return !idle_has_span(idle, thread, span);
}

static void add_trace(struct folded_columns *columns, enum column column,
		      struct explanation *explanation, struct chain_options options, bool keep_idle)
{
	if (!keep_idle) {
		options.group_of = unless_idle;
		options.context = (void *)explanation_idle(explanation);
	}
	struct chains *chains = chains_build(explanation->trace, &options);
	CLEANUP(buf_deinit) struct buf stack = { 0 };
	vec_foreach (line, &chains->lines) {
		folded_add_line(&stack, chains, line);
		add_value(columns, column, &stack, (double)line->ns);
	}
	vec_foreach (row, &columns->rows)
		row->values[column] /= NS_PER_US;
	columns->totals[column] /= NS_PER_US;
	columns->budget_notes[column] = chains_budget_note(chains);
	chains_destroy(chains);
}

static void add_lines(struct folded_columns *columns, enum column column,
		      struct folded_parts *parts, bool keep_idle)
{
	CLEANUP(buf_deinit) struct buf stack = { 0 };
	double scale = parts->profile->unit_ns ? (double)parts->profile->unit_ns / NS_PER_US : 1;
	for (uint32_t i = 0; i < profile_line_count(parts->profile); i++) {
		struct profile_line line = profile_line(parts->profile, i);
		if (!keep_idle && idle_has_line(parts, line))
			continue;
		profile_add_line_text(&stack, parts->profile, line);
		add_value(columns, column, &stack, line.value * scale);
	}
}

void folded_columns_fill(struct folded_columns *columns, enum column column, struct diff_input *run,
			 const struct chain_options *options, bool keep_idle)
{
	if (run->explanation)
		add_trace(columns, column, run->explanation, *options, keep_idle);
	else
		add_lines(columns, column, &run->parts, keep_idle);
}

static int by_stack(const void *left, const void *right)
{
	return strcmp(((const struct folded_row *)left)->stack,
		      ((const struct folded_row *)right)->stack);
}

static void write_value(FILE *out, double value, int decimals)
{
	fprintf(out, " %.*f", value == round(value) ? 0 : decimals, value);
}

size_t folded_columns_write(struct folded_columns *columns, FILE *out, double factor)
{
	/* Microseconds need no decimals, but another tool's values may be seconds. */
	int decimals = columns->totals[COLUMN_AFTER] < 1000 ? 3 : 0;
	double rounds_to_zero = pow(10, -decimals) / 2;
	vec_sort(&columns->rows, by_stack);
	size_t written = 0;
	vec_foreach (row, &columns->rows) {
		double before = row->values[COLUMN_BEFORE] * factor,
		       after = row->values[COLUMN_AFTER];
		if (before <= rounds_to_zero && after <= rounds_to_zero)
			continue;
		fputs(row->stack, out);
		write_value(out, before, decimals);
		write_value(out, after, decimals);
		fputc('\n', out);
		written++;
	}
	return written;
}

void folded_columns_deinit(struct folded_columns *columns)
{
	interner_deinit(&columns->stacks);
	vec_deinit(&columns->rows);
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		free(columns->budget_notes[column]);
}
