#include "sources/perf/reader.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "sources/perf/parse/parser.h"
#include "sources/perf/worker_threads.h"

enum {
	SLOTS_PER_THREAD = 4,
	SHOWN_LINE_SIZE = 100,
};

/* A chunk on its way from the input to the caller. */
struct slot {
	struct chunk chunk;
	struct batch batch;
	bool ready, failed;
	struct error error;
};

struct worker {
	struct perf_reader *reader;
	struct parser parser;
};

struct perf_reader {
	struct input *input;
	struct frame_table frames;
	struct worker *workers; /* the first is the caller's own thread */
	size_t worker_count;
	struct worker_threads helpers;

	/*
	 * This is held while a chunk is claimed, which may take long on a pipe. It is separate so
	 * that parsed chunks can be handed over meanwhile. Take it before `lock`.
	 */
	pthread_mutex_t input_lock;
	struct chunker chunker;

	pthread_mutex_t lock;
	pthread_cond_t slot_ready, slot_free;
	struct slot *slots; /* a ring: chunk number n is in slot n % slot_count */
	size_t slot_count;
	uint64_t claimed, released; /* how many chunks were begun, and how many used up */
	bool ended;                 /* no more chunks will be claimed */

	/* Only the caller's thread uses the rest. */
	bool holding; /* the caller has the records of the oldest slot */
	uint64_t lines, records, unread_count, first_unread_line;
	struct buf first_unread;
	char *host;
};

static struct slot *slot_of(struct perf_reader *reader, uint64_t number)
{
	return &reader->slots[number % reader->slot_count];
}

static bool can_claim(const struct perf_reader *reader)
{
	return !reader->ended && reader->claimed - reader->released < reader->slot_count;
}

static struct slot *claim(struct perf_reader *reader)
{
	pthread_mutex_lock(&reader->input_lock);
	pthread_mutex_lock(&reader->lock);
	struct slot *slot = can_claim(reader) ? slot_of(reader, reader->claimed++) : NULL;
	pthread_mutex_unlock(&reader->lock);
	if (slot) {
		slot->failed = chunker_claim(&reader->chunker, &slot->chunk, &slot->error);
		pthread_mutex_lock(&reader->lock);
		reader->ended |= reader->chunker.ended;
		pthread_mutex_unlock(&reader->lock);
	}
	pthread_mutex_unlock(&reader->input_lock);
	return slot;
}

/* Parses the next chunk, unless another thread claims it first. Releases `lock` meanwhile. */
static void work_once(struct worker *worker)
{
	struct perf_reader *reader = worker->reader;
	pthread_mutex_unlock(&reader->lock);
	struct slot *slot = claim(reader);
	if (slot && !slot->failed)
		slot->failed = chunker_load(&reader->chunker, &slot->chunk, &slot->error);
	if (slot && !slot->failed)
		parser_parse(&worker->parser, &slot->chunk, &slot->batch);
	pthread_mutex_lock(&reader->lock);
	if (slot) {
		slot->ready = true;
		pthread_cond_signal(&reader->slot_ready);
	}
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct perf_reader *reader = worker->reader;
	pthread_mutex_lock(&reader->lock);
	while (!reader->ended) {
		if (can_claim(reader))
			work_once(worker);
		else
			pthread_cond_wait(&reader->slot_free, &reader->lock);
	}
	pthread_mutex_unlock(&reader->lock);
	return NULL;
}

struct perf_reader *perf_reader_open(struct input *input, const struct perf_reader_options *options,
				     struct error *err)
{
	struct chunker chunker;
	if (chunker_init(&chunker, input, err))
		return NULL;
	size_t threads = worker_threads_wanted(options->threads);
	struct perf_reader *reader = xmalloc(sizeof(*reader));
	*reader = (struct perf_reader){
		.input = input,
		.workers = xcalloc(threads, sizeof(struct worker)),
		.worker_count = threads,
		.input_lock = BRIEF_LOCK,
		.chunker = chunker,
		.lock = BRIEF_LOCK,
		.slot_ready = PTHREAD_COND_INITIALIZER,
		.slot_free = PTHREAD_COND_INITIALIZER,
		.slot_count = threads > 1 ? threads * SLOTS_PER_THREAD : 1,
	};
	reader->slots = xcalloc(reader->slot_count, sizeof(struct slot));
	frame_table_init(&reader->frames, options->detail);
	for (size_t i = 0; i < threads; i++)
		reader->workers[i] =
			(struct worker){ .reader = reader,
					 .parser.stacks.frames.table = &reader->frames };
	for (size_t i = 1; i < threads; i++)
		worker_threads_start(&reader->helpers, work, &reader->workers[i]);
	return reader;
}

void perf_reader_close(struct perf_reader *reader)
{
	if (!reader)
		return;
	pthread_mutex_lock(&reader->lock);
	reader->ended = true;
	pthread_cond_broadcast(&reader->slot_free);
	pthread_mutex_unlock(&reader->lock);
	worker_threads_join(&reader->helpers);
	for (size_t i = 0; i < reader->worker_count; i++)
		parser_deinit(&reader->workers[i].parser);
	for (size_t i = 0; i < reader->slot_count; i++) {
		buf_deinit(&reader->slots[i].chunk.text);
		batch_deinit(&reader->slots[i].batch);
	}
	chunker_deinit(&reader->chunker);
	frame_table_deinit(&reader->frames);
	buf_deinit(&reader->first_unread);
	free(reader->host);
	free(reader->slots);
	free(reader->workers);
	free(reader);
}

/*
 * Gives back the slot that the caller held, and returns the next one, or NULL at the end. While
 * that is not ready, the caller's thread parses chunks too.
 */
static struct slot *next_slot(struct perf_reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	if (reader->holding) {
		slot_of(reader, reader->released++)->ready = false;
		pthread_cond_signal(&reader->slot_free);
	}
	struct slot *slot = slot_of(reader, reader->released);
	while (!slot->ready && !(reader->ended && reader->released == reader->claimed)) {
		if (can_claim(reader))
			work_once(&reader->workers[0]);
		else
			pthread_cond_wait(&reader->slot_ready, &reader->lock);
	}
	reader->holding = slot->ready;
	pthread_mutex_unlock(&reader->lock);
	return reader->holding ? slot : NULL;
}

static void count_lines(struct perf_reader *reader, const struct batch *batch)
{
	if (batch->unread_count && !reader->unread_count) {
		size_t size = slice_size(batch->first_unread);
		AUTO_FREE char *shown = xstrndup(batch->first_unread.start,
						 size < SHOWN_LINE_SIZE ? size : SHOWN_LINE_SIZE);
		text_add_terminal(&reader->first_unread, shown + strspn(shown, " \t"));
		buf_add_string(&reader->first_unread, size > SHOWN_LINE_SIZE ? "..." : "");
		buf_string(&reader->first_unread);
		reader->first_unread_line = reader->lines + batch->first_unread_line + 1;
	}
	reader->unread_count += batch->unread_count;
	reader->lines += batch->line_count;
	reader->records += batch->records.count;
}

/*
 * Another CPU may have parsed the batch. Fetching all of it at once is faster than missing the
 * cache at each record.
 */
static void prefetch_batch(const struct batch *batch)
{
	for (size_t i = 0; i < batch->frames.count; i += 64 / sizeof(uint32_t))
		__builtin_prefetch(&batch->frames.items[i]);
	vec_foreach (record, &batch->records) {
		__builtin_prefetch(record->comm.start);
		__builtin_prefetch(record->event.end);
		__builtin_prefetch(record->payload.task.name.end);
		__builtin_prefetch(record->payload.next.name.start);
	}
}

ssize_t perf_reader_next(struct perf_reader *reader, const struct perf_record **records,
			 struct error *err)
{
	const char *name = input_name(reader->input);
	for (struct slot *slot; (slot = next_slot(reader));) {
		const struct batch *batch = &slot->batch;
		if (slot->failed)
			return error_set(err, "%s", slot->error.message);
		if (batch->refusal)
			return error_set(
				err,
				"%s: line %" PRIu64 ": %s is past the limit; remove it, or "
				"check that this is what `perf script` printed",
				name, reader->lines + batch->refused_line + 1, batch->refusal);
		prefetch_batch(batch);
		count_lines(reader, batch);
		if (!reader->host && !slice_empty(batch->host))
			reader->host = xstrndup(batch->host.start, slice_size(batch->host));
		program_progress("reading", slot->chunk.progress);
		*records = batch->records.items;
		if (batch->records.count)
			return (ssize_t)batch->records.count;
	}
	program_progress_end();
	if (!reader->records && reader->unread_count)
		return error_set(err,
				 "%s is not the text that `perf script` prints; line %" PRIu64
				 " is: %s",
				 name, reader->first_unread_line, reader->first_unread.data);
	return 0;
}

struct perf_frame perf_reader_frame(struct perf_reader *reader, uint32_t id)
{
	return frame_table_get(&reader->frames, id);
}

const char *perf_reader_host(const struct perf_reader *reader)
{
	return reader->host ?: "";
}

char *perf_reader_unread_note(const struct perf_reader *reader)
{
	if (!reader->unread_count)
		return NULL;
	return xasprintf("%s: skipped %s unreadable line%s; the first is line %" PRIu64 ": %s",
			 input_name(reader->input), text_count(reader->unread_count).text,
			 reader->unread_count == 1 ? "" : "s", reader->first_unread_line,
			 reader->first_unread.data);
}
