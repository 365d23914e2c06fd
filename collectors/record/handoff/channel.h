/*
 * A bounded queue of messages from one thread to another. Messages travel in batches, so that one
 * costs a copy and no lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct channel;

struct channel_message {
	uint32_t size;
	uint16_t kind, cpu;
};

/* Aligned to 8. */
static inline const void *channel_body(const struct channel_message *message)
{
	return message + 1;
}

struct channel *channel_create(void);
void channel_destroy(struct channel *channel);

/* The sender's side. Sending never waits: the sender should pause while the channel is full. */
void channel_send(struct channel *channel, uint16_t kind, uint16_t cpu, const void *body,
		  size_t size);
void channel_flush(struct channel *channel);
bool channel_is_full(const struct channel *channel);
/* Flushes, and lets the receiver reach the end. */
void channel_close(struct channel *channel);

/* Waits for the next message, which is valid until the next call. NULL at the end. */
const struct channel_message *channel_receive(struct channel *channel);
