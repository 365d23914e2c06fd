#include "collectors/watch/chunks.h"

#include <pthread.h>

#include "base/alloc.h"
#include "capture/encode.h"

enum {
	MOST_QUEUED_BYTES = 64 << 20
};

struct chunk_queue {
	struct sink_wishes wishes;
	/* These two are the translator's. */
	struct encoder encoder;
	struct chunk filling;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *first, *last;
	size_t bytes;
	bool is_closed;
};

void chunk_destroy(struct chunk *chunk)
{
	buf_deinit(&chunk->contents);
	vec_deinit(&chunk->gone);
	free(chunk);
}

void chunk_read(const struct chunk *chunk,
		void (*take)(void *context, struct capture_record *record), void *context)
{
	struct decoder decoder;
	decoder_init(&decoder);
	decoder.takes_any_id = true;
	for (enum field_kind kind = 0; kind < FIELD_NUMBER; kind++)
		decoder.highest[kind] = UINT32_MAX;
	decoder_start_block(&decoder, chunk->contents.data, chunk->contents.size);
	struct error never;
	for (struct capture_record record; decoder_next(&decoder, &record, &never) > 0;)
		take(context, &record);
}

struct chunk_queue *chunk_queue_create(void)
{
	struct chunk_queue *queue = xcalloc(1, sizeof(*queue));
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	return queue;
}

void chunk_queue_close(struct chunk_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

void chunk_queue_destroy(struct chunk_queue *queue)
{
	chunk_queue_close(queue);
	for (struct chunk *chunk; (chunk = chunk_queue_take(queue));)
		chunk_destroy(chunk);
	encoder_deinit(&queue->encoder);
	vec_deinit(&queue->filling.gone);
	pthread_mutex_destroy(&queue->lock);
	pthread_cond_destroy(&queue->changed);
	free(queue);
}

static void pass_on(struct chunk_queue *queue, uint64_t end_ns, bool is_last)
{
	struct chunk *chunk = xmemdup(&queue->filling, sizeof(*chunk));
	queue->filling = (struct chunk){ .start_ns = end_ns, .renewals = chunk->renewals };
	chunk->end_ns = end_ns;
	chunk->is_last = is_last;
	chunk->ends_in_census |= is_last;
	encoder_finish(&queue->encoder, &chunk->contents);
	chunk->contents.capacity = chunk->contents.size + 1;
	chunk->contents.data = xreallocarray(chunk->contents.data, chunk->contents.capacity, 1);

	pthread_mutex_lock(&queue->lock);
	while (queue->bytes > MOST_QUEUED_BYTES && !queue->is_closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = chunk;
	queue->last = chunk;
	queue->bytes += chunk->contents.size;
	queue->is_closed |= is_last;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

static int write_record(void *context, const struct capture_record *record,
			__attribute__((unused)) struct error *err)
{
	struct chunk_queue *queue = context;
	if (record->type == CAPTURE_PROGRESS || record->type == CAPTURE_END) {
		pass_on(queue, record->time_ns, record->type == CAPTURE_END);
		return 0;
	}
	if (record->type == CAPTURE_INFO)
		queue->filling.start_ns = record->info.start_ns;
	encoder_add(&queue->encoder, record);
	return 0;
}

/* A renewal comes just after a chunk has been passed on. */
static void tell(void *context, enum sink_news news, uint32_t thread)
{
	struct chunk *chunk = &((struct chunk_queue *)context)->filling;
	if (news == NEWS_THREAD_GONE)
		vec_push(&chunk->gone, thread);
	chunk->ends_in_census |= news == NEWS_CENSUS_TAKEN;
	chunk->renewals += news == NEWS_RENEWED;
}

struct record_sink chunk_queue_sink(struct chunk_queue *queue)
{
	return (struct record_sink){ write_record, queue, NULL, &queue->wishes, tell };
}

struct chunk *chunk_queue_take(struct chunk_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->is_closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	struct chunk *chunk = queue->first;
	if (chunk) {
		queue->first = chunk->next;
		queue->bytes -= chunk->contents.size;
		chunk->next = NULL;
	}
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	return chunk;
}
