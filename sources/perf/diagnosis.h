/* Says why scheduler text cannot give a good answer, and how to make text that can. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/map.h"
#include "sources/perf/record.h"

/* All zeroes is a new one. */
struct diagnosis {
	uint64_t usable[PERF_KIND_COUNT]; /* the records that can be replayed, by kind */
	/* How many records lack each of these, and how many events perf says that it lost. */
	uint64_t no_time, no_payload, no_name, no_stack, lost_events;
	uint64_t to_idle, from_idle; /* switches to and from the idle task */
	uint64_t thread_gaps;        /* switches that put a thread where it was already */
	uint64_t cpu_gaps;  /* switches from a thread that was not the last to get the CPU */
	bool foreign_ids;   /* headers do not show the thread ids that payloads do */
	int32_t dead_tid;   /* who had the CPU before the last PERF_SWITCH_OUT that has no id */
	struct map places;  /* by thread id: whether it is on a CPU */
	struct map holders; /* by CPU: the id of the thread on it, plus 1 */
};

void diagnosis_deinit(struct diagnosis *diagnosis);

/* Takes note of a record. Returns whether it is an event that can be replayed, and no repeat. */
bool diagnosis_add(struct diagnosis *diagnosis, const struct perf_record *record);

/* Fails if there was no switch to replay. */
int diagnosis_check(const struct diagnosis *diagnosis, const char *input_name, struct error *err);

/* Appends a line if the wake events are missing or poor. */
void diagnosis_add_wake_faults(struct buf *out, const struct diagnosis *diagnosis,
			       bool shows_wakers);

/*
 * Says what is wrong with the text, and which commands give better text. The caller frees it.
 * Returns NULL if nothing is wrong. `shows_wakers` is whether the output names wakers.
 */
char *diagnosis_advice(const struct diagnosis *diagnosis, const char *input_name,
		       bool shows_wakers);
