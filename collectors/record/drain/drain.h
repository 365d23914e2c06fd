/* Merges the rings, the side-band and the first census into the channel, in time order. */
#pragma once

#include "collectors/record/drain/processes.h"
#include "collectors/record/drain/rings.h"
#include "collectors/record/handoff/messages.h"

/* Borrows all but the sleepers. */
struct drain {
	struct rings *rings;
	struct sideband *sideband;
	struct processes *processes;
	struct channel *channel;
	VEC(struct sleeper *) sleepers; /* by time */
	size_t sleepers_sent;
	uint64_t lost_mappings;
	uint64_t complete_ns; /* everything before this is in the channel */
};

void drain_deinit(struct drain *drain);

/*
 * Moves what happened before `limit_ns`, which must have passed. Returns false if it stopped short
 * because the channel was full.
 */
bool drain_until(struct drain *drain, uint64_t limit_ns);

/* Sends a thread that did not come from a ring. */
void drain_thread(struct drain *drain, const struct record_thread *thread);
