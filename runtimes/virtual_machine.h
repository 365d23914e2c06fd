/*
 * What the recorder may ask of a runtime whose frames lie on the thread's stack, but can only be
 * understood with the process's memory at hand. That memory is untrusted, and is read a little
 * later than the stack was.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/walk.h"

struct interpreter_file;

struct process_memory {
	/* Returns whether all of the bytes could be read. */
	bool (*read)(void *context, void *to, size_t size, uint64_t address);
	void *context;
};

/* Returns 0 if the number, of at most 8 bytes, cannot be read. */
static inline uint64_t process_memory_number(const struct process_memory *memory, uint64_t address,
					     size_t size)
{
	uint64_t number = 0;
	return memory->read(memory->context, &number, size, address) ? number : 0;
}

struct source_frame {
	const char *name, *file; /* Either may be empty. */
	uint32_t line;           /* or 0 */
};

enum {
	MOST_INLINED = 32
};

struct frame_names {
	size_t count;
	struct source_frame frames[MOST_INLINED]; /* innermost first */
	uint64_t valid_until_ns; /* The machine lowers this to when it must be asked again. */
};

/* Each id is in the process's own namespace. */
typedef void lock_wait_visitor(void *context, uint32_t waiter_tid, uint32_t holder_tid);

struct virtual_machine {
	/*
	 * Returns the machine that the other operations take, or NULL. If that is because of its
	 * version, then `file->version` says which. `file->description.bias` is set.
	 */
	void *(*attach)(struct process_memory memory, struct interpreter_file *file);
	void (*detach)(void *machine);

	/* As `step_in_generated_code` in struct unwind_input. */
	enum generated_step (*step)(void *machine, struct walk *walk, uint64_t now_ns);
	/*
	 * Names a frame that step() has been at. The strings last until the next operation. Returns
	 * false if the frame is not the machine's; one of its stubs has no names.
	 */
	bool (*name_frame)(void *machine, const struct unwind_frame *frame, uint64_t now_ns,
			   struct frame_names *names);

	/* These two may be NULL. The first reports the threads that now wait for a lock. */
	void (*find_lock_waits)(void *machine, lock_wait_visitor *found, void *context);
	/* Finds the name of which the kernel has only the start. Returns whether it has. */
	bool (*find_thread_name)(void *machine, uint32_t tid, const char *start, char *name,
				 size_t size);
};
