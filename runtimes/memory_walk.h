/* Walks the interpreted frames of a thread that is not running, which BPF cannot do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/runtimes/interpreter.h"

struct memory_walk;

struct walked_thread {
	const struct interpreter *interpreter;
	uint64_t thread_pointer, futex, now_ns, epoch; /* as in struct frame_walk, as are these: */
	uint32_t pid, tid;
	/* Returns whether all of the bytes could be read from the thread's memory. */
	bool (*read)(void *context, void *to, size_t size, uint64_t address);
	/* Takes each RECORD_CODE and RECORD_INTERPRETED that this walker has not given before. */
	void (*send)(void *context, const struct record_head *message, size_t size);
	void *context;
	bool is_first_thread;
};

struct memory_walk *memory_walk_create(void);
void memory_walk_destroy(struct memory_walk *walker);
/* Returns the key of the frames, or 0. If the thread waits for the interpreter's lock, `owner` is
 * set. */
uint64_t memory_walk_frames(struct memory_walk *walker, const struct walked_thread *thread,
			    uint32_t *owner);
