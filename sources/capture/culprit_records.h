/* Takes the records of a capture that tell who a thread is and what held it back into a trace. */
#pragma once

#include "capture/records.h"
#include "trace/events.h"

/* What the capture's ids stand for so far. */
struct replay_ids {
	const struct interner *texts;
	const uint32_t *strings; /* ids in `texts` */
	const uint32_t *objects; /* the trace's */
};

/* It ignores records of other types. */
void capture_replay_culprits(struct events *events, const struct capture_record *record,
			     const struct replay_ids *ids);
