/*
 * A queue of messages from one thread to one other. Messages travel in batches, so each costs a
 * copy but no lock. The receiver sees a message only once its batch is full or has been flushed.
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

/* The body is aligned to 8 bytes. */
static inline const void *channel_body(const struct channel_message *message)
{
	return message + 1;
}

struct channel *channel_create(void);
void channel_destroy(struct channel *channel);

/*
 * These four are for the sender. Sending never waits, so to keep memory bounded the sender should
 * pause while the channel is full.
 */
void channel_send(struct channel *channel, uint16_t kind, uint16_t cpu, const void *body,
		  size_t size);
void channel_flush(struct channel *channel);
bool channel_is_full(const struct channel *channel);
/* Flushes, and lets the receiver reach the end. */
void channel_close(struct channel *channel);

/* Waits for the next message, which is valid until the next call. Returns NULL at the end. */
const struct channel_message *channel_receive(struct channel *channel);
