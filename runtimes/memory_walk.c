#include "runtimes/memory_walk.h"

#include "base/alloc.h"
#include "bpf/runtimes/walk_frames.h"

struct memory_walk {
	struct frame_walk walk; /* It comes first, so that a pointer to it leads here. */
	const struct walked_thread *thread;
	struct known_code codes[KNOWN_CODES];
};

WALK_INLINE bool walk_copy(struct frame_walk *walk, void *to, __u64 size, __u64 address)
{
	const struct walked_thread *thread = ((struct memory_walk *)walk)->thread;
	return thread->read(thread->context, to, size, address);
}

WALK_INLINE bool walk_send(struct frame_walk *walk, void *message, __u64 size)
{
	const struct walked_thread *thread = ((struct memory_walk *)walk)->thread;
	thread->send(thread->context, message, size);
	return true;
}

WALK_INLINE struct known_code *walk_known_code(struct frame_walk *walk, __u32 index)
{
	return &((struct memory_walk *)walk)->codes[index];
}

struct memory_walk *memory_walk_create(void)
{
	return xcalloc(1, sizeof(struct memory_walk));
}

void memory_walk_destroy(struct memory_walk *walker)
{
	free(walker);
}

uint64_t memory_walk_frames(struct memory_walk *walker, const struct walked_thread *thread,
			    uint32_t *owner)
{
	struct frame_walk *walk = &walker->walk;
	walker->thread = thread;
	walk->interpreter = *thread->interpreter;
	walk->thread = (struct interpreted_thread){ 0 };
	walk->thread_pointer = thread->thread_pointer;
	walk->futex = thread->futex;
	walk->now_ns = thread->now_ns;
	walk->epoch = thread->epoch;
	walk->pid = thread->pid;
	walk->tid = thread->tid;
	walk->is_first_thread = thread->is_first_thread;
	uint64_t key = walk_frames(walk);
	*owner = walk->owner ?: *owner;
	return key;
}
