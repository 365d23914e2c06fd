#include "runtimes/python/line_table.h"

#include <stddef.h>

struct table {
	const uint8_t *at, *end;
	uint32_t line;
	uint64_t position;
};

/* Each pair says how far on the next line begins, and how many lines further that is. */
static uint32_t line_by_starts(struct table table, uint32_t position, bool is_whole)
{
	for (; table.end - table.at >= 2; table.at += 2) {
		table.position += table.at[0];
		if (table.position > position)
			return table.line;
		table.line += (int8_t)table.at[1];
	}
	return is_whole ? table.line : 0;
}

/* Each pair has the length of a range of bytecode, and how its line differs from the last. */
static uint32_t line_by_ranges(struct table table, uint32_t position)
{
	for (; table.end - table.at >= 2; table.at += 2) {
		int8_t change = (int8_t)table.at[1];
		table.line += change == INT8_MIN ? 0 : change;
		table.position += table.at[0];
		if (table.position > position)
			return change == INT8_MIN ? 0 : table.line;
	}
	return 0;
}

/* Six bits a byte, the lowest first. The lowest bit of all is the sign. */
static uint32_t read_change(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;
	for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
		value |= (*at & 63U) << shift;
		if (!(*at++ & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It has a form, and a count of instructions.
 */
static uint32_t line_by_locations(struct table table, uint32_t position)
{
	enum {
		SAME_LINE = 10, /* The next two forms are one and two lines further. */
		NO_COLUMNS = 13,
		NO_LINE = 15
	};
	while (table.at < table.end) {
		uint8_t first = *table.at++, form = first >> 3 & 15;
		if (!(first & 128))
			continue;
		if (form >= NO_COLUMNS && form != NO_LINE)
			table.line += read_change(table.at, table.end);
		else if (form > SAME_LINE && form != NO_LINE)
			table.line += form - SAME_LINE;
		table.position += 2 * ((first & 7) + 1UL);
		if (table.position > position)
			return form == NO_LINE ? 0 : table.line;
	}
	return 0;
}

uint32_t python_line_at(const struct record_code *code, uint32_t position)
{
	const uint8_t *bytes = (const uint8_t *)code->lines;
	struct table table = { bytes, bytes + code->lines_size, code->first_line, 0 };
	if (position == POSITION_UNKNOWN)
		return 0;
	if (code->version == 9)
		return line_by_starts(table, position, code->lines_size < CODE_LINES_SIZE);
	return code->version == 10 ? line_by_ranges(table, position)
				   : line_by_locations(table, position);
}
