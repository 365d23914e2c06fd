#include "collapse/stackcollapse/totals.h"

#include <pthread.h>

#include "base/alloc.h"
#include "collapse/stackcollapse/spelling.h"
#include "sources/perf/worker_threads.h"

enum {
	BLOCK_LINES = 512, /* so many are sorted and written together, in a CPU's cache */
	HELD_TEXT_LIMIT = 4 << 20,
};

void totals_deinit(struct totals *totals)
{
	interner_deinit(&totals->labels);
	interner_deinit(&totals->lines);
	vec_deinit(&totals->sums);
	buf_deinit(&totals->queued_labels);
}

static void add_queued(struct totals *totals)
{
	const char *labels = totals->queued_labels.data;
	for (size_t i = 0; i < totals->queued_count; i++) {
		const struct queued_line *line = &totals->queue[i];
		uint64_t *sum = vec_slot(&totals->sums, intern_hashed(&totals->lines, labels,
								      line->size, line->hash));
		if (__builtin_add_overflow(*sum, line->value, sum))
			*sum = UINT64_MAX;
		labels += line->size;
	}
	totals->queued_count = totals->queued_labels.size = 0;
}

void totals_add(struct totals *totals, const uint32_t *labels, size_t count, uint64_t value)
{
	size_t size = count * sizeof(*labels);
	uint64_t hash = hash_bytes(labels, size);
	intern_prefetch(&totals->lines, hash);
	buf_add(&totals->queued_labels, labels, size);
	totals->queue[totals->queued_count++] = (struct queued_line){ size, hash, value };
	if (totals->queued_count == ARRAY_SIZE(totals->queue))
		add_queued(totals);
}

/*
 * The lines are cut into blocks. Each thread takes the next block, sorts it and makes its text, and
 * then waits for its turn to write that.
 */
struct writer {
	const struct totals *totals;
	FILE *out;
	uint64_t unit;
	struct spelling spelling;
	struct radix_item *lines;
	struct radix_cuts cuts;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	/* Blocks are numbered downwards, as the cuts are: block n lies between cuts n and n - 1. */
	size_t untaken, unwritten; /* how many blocks are left */
};

static void write_in_turn(struct writer *writer, size_t block, struct buf *text)
{
	pthread_mutex_lock(&writer->lock);
	while (writer->unwritten != block)
		pthread_cond_wait(&writer->turn_passed, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
	if (text->size && !ferror(writer->out))
		fwrite(text->data, 1, text->size, writer->out);
	text->size = 0;
}

static void write_block(struct writer *writer, size_t block, struct buf *text)
{
	struct radix_item *first = writer->lines + writer->cuts.at.items[block];
	struct radix_item *end = writer->lines + writer->cuts.at.items[block - 1];
	const uint64_t *sums = writer->totals->sums.items;
	for (const struct radix_item *line = first; line < end; line++) {
		__builtin_prefetch(line->key);
		__builtin_prefetch((const uint32_t *)line->key + line->size - 1);
		__builtin_prefetch(&sums[line->id]);
	}
	radix_sort(first, end - first, spelling_fetch, &writer->spelling);
	for (const struct radix_item *line = first; line < end; line++) {
		spelling_add_line(text, &writer->spelling, line->key, line->size,
				  sums[line->id] / writer->unit);
		if (text->size > HELD_TEXT_LIMIT)
			write_in_turn(writer, block, text);
	}
	write_in_turn(writer, block, text);
}

static void *write_blocks(void *context)
{
	struct writer *writer = context;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	pthread_mutex_lock(&writer->lock);
	while (writer->untaken) {
		size_t block = writer->untaken--;
		pthread_mutex_unlock(&writer->lock);
		write_block(writer, block, &text);
		pthread_mutex_lock(&writer->lock);
		writer->unwritten--;
		pthread_cond_broadcast(&writer->turn_passed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

size_t totals_write(struct totals *totals, FILE *out, uint64_t unit, unsigned threads)
{
	add_queued(totals);
	AUTO_FREE struct radix_item *lines = xcalloc(totals->sums.count, sizeof(*lines));
	size_t count = 0;
	for (uint32_t line = 1; line < totals->sums.count; line++)
		if (totals->sums.items[line] >= unit)
			lines[count++] =
				(struct radix_item){ .key = interned_data(&totals->lines, line),
						     .size = interned_size(&totals->lines, line) /
							     sizeof(uint32_t),
						     .id = line };
	struct writer writer = { totals,
				 out,
				 unit,
				 .lines = lines,
				 .lock = BRIEF_LOCK,
				 .turn_passed = PTHREAD_COND_INITIALIZER };
	spelling_init(&writer.spelling, &totals->labels);
	radix_cut(lines, count, spelling_fetch, &writer.spelling, BLOCK_LINES, &writer.cuts);
	size_t blocks = writer.untaken = writer.unwritten = writer.cuts.at.count - 1;

	struct worker_threads helpers = { 0 };
	for (size_t i = 1, wanted = worker_threads_wanted(threads); i < wanted && i < blocks; i++)
		worker_threads_start(&helpers, write_blocks, &writer);
	write_blocks(&writer);
	worker_threads_join(&helpers);
	vec_deinit(&writer.cuts.at);
	spelling_deinit(&writer.spelling);
	return count;
}
