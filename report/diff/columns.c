#include "report/diff/columns.h"

#include <math.h>

#include "base/alloc.h"
#include "base/buf.h"

struct row {
	const char *text;
	double values[2];
};

struct table {
	struct interner texts;
	VEC(struct row) rows; /* by text */
};

static void add_column(struct table *table, const struct profile *profile, int column,
		       double factor)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		text.size = 0;
		for (size_t j = 0; j < line.count; j++) {
			buf_add_string(&text, j ? ";" : "");
			buf_add_string(&text, profile_frame(profile, line.frames[j]));
		}
		uint32_t id = intern_string(&table->texts, buf_string(&text));
		struct row *row = vec_slot(&table->rows, id);
		row->text = interned_string(&table->texts, id);
		row->values[column] += line.value * factor;
	}
}

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct row *)left)->text ?: "",
		      ((const struct row *)right)->text ?: "");
}

static void write_value(FILE *out, double value, int decimals)
{
	fprintf(out, " %.*f", value == round(value) ? 0 : decimals, value);
}

size_t columns_write(FILE *out, const struct profile *before, const struct profile *after,
		     double factor, int decimals)
{
	struct table table = { 0 };
	add_column(&table, before, 0, factor);
	add_column(&table, after, 1, 1);
	vec_sort(&table.rows, by_text);
	size_t written = 0;
	double least = pow(10, -decimals) / 2;
	vec_foreach (row, &table.rows) {
		if (row->values[0] <= least && row->values[1] <= least)
			continue;
		fputs(row->text, out);
		write_value(out, row->values[0], decimals);
		write_value(out, row->values[1], decimals);
		fputc('\n', out);
		written++;
	}
	interner_deinit(&table.texts);
	vec_deinit(&table.rows);
	return written;
}
