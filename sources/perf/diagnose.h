/* Says why scheduler text cannot give a good answer, and how to make text that can. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "sources/perf/record.h"

#define PERF_SCRIPT_COMMAND "perf script --show-lost-events"

/* All zeroes is a new one. */
struct diagnosis {
	uint64_t usable[PERF_KIND_COUNT]; /* with a time, and a payload if they need one */
	uint64_t no_time, no_payload, no_name, no_stack, lost_events;
	uint64_t to_idle, from_idle;
	uint64_t thread_gaps; /* switches that find a thread already where they put it */
	uint64_t cpu_gaps;    /* switches from another thread than the one that last got the CPU */
	bool foreign_ids;     /* headers do not show the thread ids that payloads do */
	struct map places;    /* by thread id: on or off a CPU */
	struct map holders;   /* by CPU: a thread id plus 1 */
};

void diagnosis_deinit(struct diagnosis *diagnosis);

/* Takes note of a record. Returns whether it is an event that can be replayed. */
bool diagnosis_add(struct diagnosis *diagnosis, const struct perf_record *record);

/* Fails if there was no switch to replay. */
int diagnosis_check(const struct diagnosis *diagnosis, const char *input_name, struct error *err);

/* What is wrong and the commands that mend it, for the caller to free; or NULL. */
char *diagnosis_advice(const struct diagnosis *diagnosis, const char *input_name,
		       bool shows_wakers);
