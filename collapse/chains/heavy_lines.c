#include "collapse/chains/heavy_lines.h"

#include "base/alloc.h"
#include "base/vec.h"

void heavy_lines_init(struct heavy_lines *lines, size_t buckets)
{
	*lines = (struct heavy_lines){ .buckets = buckets };
	lines->entries = xcalloc(buckets, HEAVY_LINES_PER_BUCKET * sizeof(*lines->entries));
}

void heavy_lines_deinit(struct heavy_lines *lines)
{
	free(lines->entries);
}

static struct heavy_line *bucket_of(const struct heavy_lines *lines, uint64_t hash)
{
	/* This scales the hash to the number of buckets, which is quicker than a division. */
	size_t number = (unsigned __int128)hash * lines->buckets >> 64;
	return &lines->entries[number * HEAVY_LINES_PER_BUCKET];
}

static void add_to_bucket(struct heavy_line *bucket, const struct heavy_line *line)
{
	uint64_t lost_ns = line->ns;
	size_t loser = HEAVY_LINES_PER_BUCKET;
	for (size_t i = 0; i < HEAVY_LINES_PER_BUCKET; i++) {
		if (bucket[i].hash == line->hash) {
			uint64_t ns = bucket[i].ns + line->ns;
			bucket[i] = *line;
			bucket[i].ns = ns;
			return;
		}
		loser = bucket[i].ns < lost_ns ? i : loser;
		lost_ns = bucket[i].ns < lost_ns ? bucket[i].ns : lost_ns;
	}
	if (loser < HEAVY_LINES_PER_BUCKET)
		bucket[loser] = *line;
	for (size_t i = 0; i < HEAVY_LINES_PER_BUCKET; i++)
		bucket[i].ns -= lost_ns;
}

void heavy_lines_add(struct heavy_lines *lines, struct heavy_line line)
{
	struct heavy_line *oldest = &lines->queue[lines->added++ % HEAVY_LINES_QUEUED];
	if (oldest->ns)
		add_to_bucket(bucket_of(lines, oldest->hash), oldest);
	*oldest = line;
	const struct heavy_line *bucket = bucket_of(lines, line.hash);
	__builtin_prefetch(bucket, 1);
	__builtin_prefetch(&bucket[HEAVY_LINES_PER_BUCKET - 1].shortened, 1);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct heavy_line *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->hash, b->hash);
}

size_t heavy_lines_rank(struct heavy_lines *lines, uint64_t min_ns)
{
	for (size_t i = 0; i < HEAVY_LINES_QUEUED; i++)
		heavy_lines_add(lines, (struct heavy_line){ 0 });
	size_t count = 0;
	for (size_t i = 0; i < lines->buckets * HEAVY_LINES_PER_BUCKET; i++)
		if (lines->entries[i].ns && lines->entries[i].ns >= min_ns)
			lines->entries[count++] = lines->entries[i];
	qsort(lines->entries, count, sizeof(*lines->entries), heaviest_first);
	return count;
}
