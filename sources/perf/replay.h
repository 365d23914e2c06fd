/* Turns records of the scheduler's tracepoints, and perf's own records of switches, into events. */
#pragma once

#include "sources/perf/diagnosis.h"
#include "trace/events.h"

struct task;

/* Set the first four members; the rest starts as zeroes. */
struct replay {
	struct events *events;
	/* Returns the trace's frame for one of a record's. NULL means that they are the same. */
	uint32_t (*frame_of)(void *context, uint32_t frame);
	void *context;
	bool has_last_names; /* a header has the name that its thread had when the text was printed
			      */

	struct diagnosis diagnosis;
	struct map task_indexes;
	VEC(struct task) tasks;
	VEC(uint32_t) frames; /* what `frame_of` has returned */
	VEC(uint32_t) stack;
};

void replay_add(struct replay *replay, const struct perf_record *record);
void replay_finish(struct replay *replay);
void replay_deinit(struct replay *replay);
