#include "collapse/chains/bins.h"

#include <stdbool.h>

#include "base/alloc.h"

static uint32_t key_of(const struct bin_time *time, bool by_line)
{
	return by_line ? time->line : time->bin;
}

/* A counting sort, which keeps the order of those with one key. */
static void sort_into(struct bin_time *to, const struct bin_time *from, size_t count,
		      size_t key_count, bool by_line)
{
	AUTO_FREE size_t *starts = xcalloc(key_count + 1, sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		starts[key_of(&from[i], by_line) + 1]++;
	for (size_t key = 0; key < key_count; key++)
		starts[key + 1] += starts[key];
	for (size_t i = 0; i < count; i++)
		to[starts[key_of(&from[i], by_line)]++] = from[i];
}

void bin_times_merge(bin_time_vec *times, uint32_t line_count, uint32_t bin_count)
{
	struct bin_time *items = times->items;
	AUTO_FREE struct bin_time *by_bin = xcalloc(times->count + 1, sizeof(*by_bin));
	sort_into(by_bin, items, times->count, bin_count, false);
	sort_into(items, by_bin, times->count, line_count, true);

	size_t kept = 0;
	for (size_t i = 0; i < times->count;) {
		struct bin_time sum = items[i++];
		while (i < times->count && items[i].line == sum.line && items[i].bin == sum.bin)
			sum.ns += items[i++].ns;
		if (sum.ns)
			items[kept++] = sum;
	}
	times->count = kept;
}
