/*
 * The messages that the drain sends to the translator, in time order. What comes from the rings is
 * passed on as it is, under its RECORD_ kind from bpf/record/record.h. The kinds here are the
 * drain's own.
 */
#pragma once

#include "capture/records.h"
#include "collectors/record/handoff/snapshot.h"
#include "runtimes/go/goroutine_list.h"

enum {
	/* A process's mappings have changed. The body is a struct space_message. */
	MESSAGE_SPACE = RECORD_KINDS,
	/* The body is a pointer to a struct sleeper, which the translator frees. */
	MESSAGE_SLEEPER,
	/* The body is the key of a thread that has lost no event since the last one it sent. */
	MESSAGE_VOUCH,
	/*
	 * A census has found a sleep that may have a holder. The body is a struct
	 * held_wait_message.
	 */
	MESSAGE_HELD_WAIT,
	/* The body is a struct capture_holder. */
	MESSAGE_HOLDER,
	/* The body is a struct goroutine_message, without the unused part of its stack. */
	MESSAGE_GOROUTINE,
	/* Time has passed, or the recording is over. The body is a struct progress_message. */
	MESSAGE_PROGRESS,
	MESSAGE_END,
	MESSAGE_KINDS,
};

/* The translator releases `space`, which is NULL if the process has exited. */
struct space_message {
	uint32_t pid;
	struct address_space *space;
};

/* A census has found a goroutine of the process that has `thread`. */
struct goroutine_message {
	uint64_t thread;
	uint64_t since_ns; /* A probe has seen any change of its state from then on. */
	struct listed_goroutine goroutine;
};

struct held_wait_message {
	uint64_t thread, time_ns;
	uint32_t hold;
};

/* Every event before `time_ns` has been sent. The counts are since the start of the recording. */
struct progress_message {
	uint64_t time_ns;
	uint64_t lost_events, lost_mappings;
	bool after_census; /* the sink has wished for that */
};

/*
 * A thread as a census found it, at the start of the recording or when it was found to be a holder.
 * Most such threads are asleep.
 */
struct sleeper {
	/* This is when the stack was read. It is stale if the thread had an event before then. */
	uint64_t read_ns;
	/* It has been in this state since then, or since the start if this is 0. */
	uint64_t since_ns;
	struct record_census census;
	struct snapshot snapshot;
	uint64_t interpreted; /* the key of its interpreted frames, or 0 */
	uint32_t mutex_owner;
};

static inline void sleeper_destroy(struct sleeper *sleeper)
{
	snapshot_deinit(&sleeper->snapshot);
	free(sleeper);
}
