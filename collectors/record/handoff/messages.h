/*
 * What the thread that drains the rings sends to the one that translates them, in time order: the
 * rings' own messages under their kinds, and these.
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "bpf/record.h"
#include "unwind/unwind.h"

enum {
	MESSAGE_SPACE = RECORD_KINDS,
	MESSAGE_SLEEPER, /* a struct sleeper *, which the receiver frees */
	MESSAGE_VOUCH,   /* the key of a thread that has lost nothing since its last event */
	MESSAGE_PROGRESS,
	MESSAGE_END,
	MESSAGE_KINDS,
};

/* The receiver releases `space`. NULL: the process has gone. */
struct space_message {
	uint32_t pid;
	struct address_space *space;
};

/* For MESSAGE_PROGRESS and MESSAGE_END. The counts are totals. */
struct progress_message {
	uint64_t time_ns;
	uint64_t lost_events, lost_mappings;
};

/* A user stack to unwind. */
struct snapshot {
	struct record_user_state user;
	VEC(struct unwind_region) regions; /* `data` is set by snapshot_seal() */
	struct buf bytes;
};

/* A thread as the start of the recording found it. */
struct sleeper {
	uint64_t read_ns; /* it holds if the thread had no event until then */
	struct record_census census;
	struct snapshot snapshot;
	uint32_t mutex_owner;
};

void snapshot_begin(struct snapshot *snapshot, const struct record_user_state *user);
void snapshot_add(struct snapshot *snapshot, uint64_t address, const void *bytes, size_t size);
/* Makes the regions fit for unwinding, once all bytes are in. */
void snapshot_seal(struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);

void sleeper_destroy(struct sleeper *sleeper);
