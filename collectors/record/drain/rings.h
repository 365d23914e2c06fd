/*
 * The BPF programs write their messages to one ring buffer for each CPU. This reads the rings in
 * place, and merges their messages by time.
 *
 * Reading goes in rounds. A round takes the messages up to some time and no later ones, since
 * another CPU might still add an earlier one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/record/record.h"

struct rings;

struct ring_message {
	const struct record_head *head;
	uint32_t size, cpu;
};

/* Returns a size for each ring that suits the number of CPUs. */
size_t rings_default_size(void);

/* Fills the BPF map `map_fd` with `count` rings. `size` is a power of two, in whole pages. */
struct rings *rings_create(int map_fd, uint32_t count, size_t size, struct error *err);
void rings_destroy(struct rings *rings);

int rings_fd(const struct rings *rings, uint32_t cpu);

/*
 * Begins a round that goes up to `limit_ns`. Every event with an earlier time must already have its
 * place in a ring. A round ends early at a message that is still being written.
 */
void rings_begin(struct rings *rings, uint64_t limit_ns);
/* Gives the next message, which is valid until the next call, or ends the round with false. */
bool rings_next(struct rings *rings, struct ring_message *message);
/* Ends a round, at any point. Returns the time before which every event has been returned. */
uint64_t rings_end(struct rings *rings);
