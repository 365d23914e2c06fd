/* Keeps the living threads that the capture knows, by BPF's keys, and writes their records. */
#pragma once

#include "base/map.h"
#include "bpf/record/record.h"
#include "collectors/record/translate/identities.h"

struct known_thread {
	struct capture_thread record;
	struct known_process *process; /* or NULL */
	uint32_t inner_tid;
	bool has_events; /* its timeline has begun */
	bool vouched;
	bool is_mentioned_only; /* BPF has never announced it, and so will not tell of its end */
};

struct threads {
	struct catalog *catalog;
	uint32_t command_pid; /* until its first thread has been seen */
	uint32_t last_id;
	struct identities identities;
	struct map by_key;
	struct map tid_by_inner; /* by pid and the id in the thread's own namespace */
};

void threads_deinit(struct threads *threads);

/* Defines the thread, or restates it if anything has changed. */
struct known_thread *threads_update(struct threads *threads, const struct record_thread *message,
				    const char *whole_name, uint64_t time_ns);
void threads_remove(struct threads *threads, uint64_t key);
/* Those that live on are defined again when they are next mentioned. */
void threads_remove_mentioned_only(struct threads *threads);

/* The id of a living thread that the capture has, or else 0. */
static inline uint32_t threads_known_id(const struct threads *threads, uint64_t key)
{
	const struct known_thread *thread = key ? map_get_pointer(&threads->by_key, key) : NULL;
	return thread ? thread->record.id : 0;
}

/* NULL for the idle task. Threads that BPF could not name share one that has no name. */
struct known_thread *threads_find(struct threads *threads, uint64_t key, uint64_t time_ns);

/*
 * The id of a thread that a message describes in passing, or 0 for the idle task. It is defined if
 * it is new.
 */
uint32_t threads_id_of(struct threads *threads, const struct record_identity *identity,
		       uint8_t flags, uint64_t time_ns);

/* The id of the thread that `asker` knows as `inner_tid`, or 0 if there is no such thread. */
uint32_t threads_translate_tid(const struct threads *threads, const struct known_thread *asker,
			       uint32_t inner_tid);
