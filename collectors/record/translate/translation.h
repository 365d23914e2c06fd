/*
 * The translator's state, and the functions that turn one message into events. Those for events as
 * they happen are in events.c, those for what happened earlier in backdated.c, those for what
 * held a thread back in obstacles.c, and those for sockets in sockets.c. Those that ask a virtual
 * machine are in machine_threads.c, and those for Go in goroutines.c.
 */
#pragma once

#include <pthread.h>

#include "collectors/record/translate/bpf_keys.h"
#include "collectors/record/translate/runtime_stacks.h"
#include "collectors/record/translate/threads.h"
#include "collectors/record/translate/translator_setup.h"
#include "collectors/record/translate/user_stacks.h"

struct translator {
	struct translator_setup setup;
	pthread_t thread;
	struct threads threads;
	struct map spaces; /* This has each process's address space, by pid. */
	struct address_space *empty_space;
	struct code_modules *code;
	struct user_stacks *user_stacks;
	struct runtime_stacks *runtime_stacks;
	struct bpf_keys *keys;
	VEC(struct snapshot) snapshots; /* For each CPU, this has the one that is arriving. */
	uint64_t now_ns;                /* This never goes back. */
	struct map cgroups;             /* This has the id of each limit, by its key. */
	uint32_t machine_holds;         /* This counts those that virtual machines have told of. */
	struct capture_end totals;
};

/* Writes an event and counts it. */
void translation_emit(struct translator *translator, const struct capture_record *event);
/* Counts a user stack as whole or not, and sets it and the runtime stack in `stacks`. */
void translation_user_stacks(struct translator *translator, struct user_stack native,
			     uint64_t interpreted, struct capture_stacks *stacks);
const struct address_space *translation_space(const struct translator *translator,
					      const struct known_thread *thread);
/*
 * Sets the object and owner of a sleep on a futex. `owner` is a tid in the sleeper's namespace, or
 * 0.
 */
void translation_futex(struct translator *translator, const struct known_thread *sleeper,
		       uint64_t address, uint32_t owner, struct capture_switch *event);

void translate_switch(struct translator *translator, const struct channel_message *message);
void translate_wake(struct translator *translator, const struct channel_message *message);
void translate_sample(struct translator *translator, const struct channel_message *message);

void translate_turn(struct translator *translator, const struct channel_message *message);
void translate_limit(struct translator *translator, const struct channel_message *message);
void translate_throttle(struct translator *translator, const struct channel_message *message);
void translate_failed_lock(struct translator *translator, const struct channel_message *message);
void translate_held_wait(struct translator *translator, const struct channel_message *message);
void translate_holder(struct translator *translator, const struct channel_message *message);

/* Asks each virtual machine which of its threads wait for a lock now. */
void translate_lock_waits(struct translator *translator);
/* Returns `name`, if the kernel has only the start of the thread's name; or else "". */
const char *translation_whole_name(struct translator *translator,
				   const struct record_thread *thread, char *name, size_t size);

void translate_goroutine(struct translator *translator, const struct channel_message *message);
void translate_found_goroutine(struct translator *translator,
			       const struct channel_message *message);

void translate_socket(struct translator *translator, const struct channel_message *message);
void translate_socket_event(struct translator *translator, const struct channel_message *message);

void translate_cycle(struct translator *translator, const struct channel_message *message);
void translate_sleeper(struct translator *translator, const struct channel_message *message);
/* Begins the timeline of a thread that is on a CPU. */
void translate_running(struct translator *translator, struct known_thread *thread,
		       uint64_t time_ns);
