/* One BPF ring buffer for each CPU, read in place and merged by time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/record.h"

struct rings;

struct ring_message {
	const struct record_head *head;
	uint32_t size, cpu;
};

/* The size of each ring that suits this machine. */
size_t rings_default_size(void);

/* Fills the BPF map `map_fd` with `count` rings. `size` is a power of two, in whole pages. */
struct rings *rings_create(int map_fd, uint32_t count, size_t size, struct error *err);
void rings_destroy(struct rings *rings);

int rings_fd(const struct rings *rings, uint32_t cpu);

/*
 * Begins a round over what the rings hold. Every event stamped before `limit_ns` must have been
 * reserved by now. A round ends early at a message that is still being written.
 */
void rings_begin(struct rings *rings, uint64_t limit_ns);
/* The next message, valid until the next call; false at the end of the round. */
bool rings_next(struct rings *rings, struct ring_message *message);
/* Ends a round, at any point. Returns the time before which every event has been returned. */
uint64_t rings_end(struct rings *rings);
