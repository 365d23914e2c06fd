#include "collapse/chains/heavy_lines.h"

#include "base/alloc.h"
#include "base/vec.h"

void heavy_lines_init(struct heavy_lines *lines, size_t buckets)
{
	lines->entries = xcalloc(buckets, HEAVY_LINES_PER_BUCKET * sizeof(*lines->entries));
	lines->buckets = buckets;
}

void heavy_lines_deinit(struct heavy_lines *lines)
{
	free(lines->entries);
}

void heavy_lines_add(struct heavy_lines *lines, struct heavy_line line)
{
	/* This scales the hash to the number of buckets, which is quicker than a division. */
	size_t number = (unsigned __int128)line.hash * lines->buckets >> 64;
	struct heavy_line *bucket = &lines->entries[number * HEAVY_LINES_PER_BUCKET];
	struct heavy_line *lightest = bucket;
	for (size_t i = 0; i < HEAVY_LINES_PER_BUCKET; i++) {
		if (bucket[i].hash == line.hash) {
			line.ns += bucket[i].ns;
			bucket[i] = line;
			return;
		}
		lightest = bucket[i].ns < lightest->ns ? &bucket[i] : lightest;
	}
	uint64_t lost_ns = line.ns < lightest->ns ? line.ns : lightest->ns;
	for (size_t i = 0; i < HEAVY_LINES_PER_BUCKET; i++)
		bucket[i].ns -= lost_ns;
	line.ns -= lost_ns;
	if (line.ns)
		*lightest = line;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct heavy_line *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->hash, b->hash);
}

size_t heavy_lines_rank(struct heavy_lines *lines, uint64_t min_ns)
{
	size_t count = 0;
	for (size_t i = 0; i < lines->buckets * HEAVY_LINES_PER_BUCKET; i++)
		if (lines->entries[i].ns && lines->entries[i].ns >= min_ns)
			lines->entries[count++] = lines->entries[i];
	qsort(lines->entries, count, sizeof(*lines->entries), heaviest_first);
	return count;
}
