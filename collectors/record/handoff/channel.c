#include "collectors/record/handoff/channel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/alloc.h"

enum {
	BATCH_SIZE = 128 << 10,
	MOST_BATCHES = 256,
	CACHE_LINE = 64,
	/* A batch's memory was last in the other thread's cache, so both ask for it early. */
	PREFETCH_DISTANCE = 16 * CACHE_LINE,
};

struct batch {
	struct batch *next;
	size_t size;
	uint64_t words[BATCH_SIZE / 8];
};

struct channel {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	/* The queue runs from `first` to `last`. `spare` lists the batches that can be reused. */
	struct batch *first, *last, *spare;
	atomic_size_t waiting;
	bool closed;

	/* The first is the sender's and the rest are the receiver's, on another cache line. */
	struct batch *writing;
	char apart[CACHE_LINE];
	struct batch *reading;
	size_t read_size;
};

static size_t padded_size(size_t body_size)
{
	return sizeof(struct channel_message) + ((body_size + 7) & ~(size_t)7);
}

struct channel *channel_create(void)
{
	struct channel *channel = xcalloc(1, sizeof(*channel));
	pthread_mutex_init(&channel->lock, NULL);
	pthread_cond_init(&channel->filled, NULL);
	return channel;
}

static void free_batches(struct batch *batch)
{
	for (struct batch *next; batch; batch = next) {
		next = batch->next;
		free(batch);
	}
}

void channel_destroy(struct channel *channel)
{
	if (!channel)
		return;
	free_batches(channel->first);
	free_batches(channel->spare);
	free(channel->writing);
	free(channel->reading);
	pthread_mutex_destroy(&channel->lock);
	pthread_cond_destroy(&channel->filled);
	free(channel);
}

void channel_flush(struct channel *channel)
{
	struct batch *batch = channel->writing;
	if (!batch)
		return;
	channel->writing = NULL;
	pthread_mutex_lock(&channel->lock);
	if (channel->first && channel->last->size + batch->size <= BATCH_SIZE) {
		/* Joining small batches keeps them from filling the channel while half empty. */
		memcpy((char *)channel->last->words + channel->last->size, batch->words,
		       batch->size);
		channel->last->size += batch->size;
		batch->next = channel->spare;
		channel->spare = batch;
	} else {
		*(channel->first ? &channel->last->next : &channel->first) = batch;
		channel->last = batch;
		channel->waiting++;
	}
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_signal(&channel->filled);
}

static void start_batch(struct channel *channel)
{
	channel_flush(channel);
	pthread_mutex_lock(&channel->lock);
	struct batch *batch = channel->spare;
	if (batch)
		channel->spare = batch->next;
	pthread_mutex_unlock(&channel->lock);
	channel->writing = batch ?: xmalloc(sizeof(*batch));
	channel->writing->next = NULL;
	channel->writing->size = 0;
}

void channel_send(struct channel *channel, uint16_t kind, uint16_t cpu, const void *body,
		  size_t size)
{
	if (!channel->writing || channel->writing->size + padded_size(size) > BATCH_SIZE)
		start_batch(channel);
	struct batch *batch = channel->writing;
	struct channel_message *message = (void *)&batch->words[batch->size / 8];
	__builtin_prefetch((char *)message + PREFETCH_DISTANCE, 1);
	*message = (struct channel_message){ size, kind, cpu };
	memcpy(message + 1, body, size);
	batch->size += padded_size(size);
}

bool channel_is_full(const struct channel *channel)
{
	return atomic_load_explicit(&channel->waiting, memory_order_relaxed) >= MOST_BATCHES;
}

void channel_close(struct channel *channel)
{
	channel_flush(channel);
	pthread_mutex_lock(&channel->lock);
	channel->closed = true;
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_signal(&channel->filled);
}

static void next_batch(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	if (channel->reading) {
		channel->reading->next = channel->spare;
		channel->spare = channel->reading;
		channel->reading = NULL;
	}
	while (!channel->first && !channel->closed)
		pthread_cond_wait(&channel->filled, &channel->lock);
	if (channel->first) {
		channel->reading = channel->first;
		channel->first = channel->first->next;
		channel->waiting--;
	}
	pthread_mutex_unlock(&channel->lock);
	channel->read_size = 0;
}

const struct channel_message *channel_receive(struct channel *channel)
{
	if (!channel->reading || channel->read_size == channel->reading->size)
		next_batch(channel);
	if (!channel->reading)
		return NULL;
	const struct channel_message *message =
		(const void *)&channel->reading->words[channel->read_size / 8];
	__builtin_prefetch((const char *)message + PREFETCH_DISTANCE);
	channel->read_size += padded_size(message->size);
	return message;
}
