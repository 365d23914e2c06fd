/*
 * The drain is the recorder's main thread. It takes what the kernel has to say out of the kernel's
 * buffers before they fill, and sends it down the channel to the translator.
 *
 * There are three sources, which it merges into time order: the rings, with the BPF programs'
 * events; the side-band, with new mappings and execs; and the sleepers that the census found at the
 * start. The order matters because a stack must be unwound with the mappings that it ran under.
 */
#pragma once

#include "collectors/record/drain/holds.h"
#include "collectors/record/drain/processes.h"
#include "collectors/record/drain/rings.h"
#include "collectors/record/handoff/messages.h"

/* The drain owns the sleepers that it has not sent yet, and borrows everything but `holds`. */
struct drain {
	struct rings *rings;
	struct sideband *sideband;
	struct processes *processes;
	struct interpreters *interpreters; /* or NULL */
	struct go_programs *go_programs;   /* or NULL */
	struct channel *channel;
	struct holds holds;
	VEC(struct sleeper *) sleepers; /* These are sorted by time. */
	size_t sleepers_sent;
	uint64_t lost_mappings;
	uint64_t complete_ns; /* Everything before this time is in the channel. */
};

/* The channel must have been closed, and the translator must have ended. */
void drain_deinit(struct drain *drain);

/*
 * Sends all that happened before `limit_ns`, which must be in the past. Returns false if it stopped
 * short because the channel was full.
 */
bool drain_until(struct drain *drain, uint64_t limit_ns);

/* Sends a thread that the census has found. Other threads come through the rings. */
void drain_thread(struct drain *drain, const struct record_thread *thread);
