/* Adds up the samples in perf's text, for when it turns out to have no switches. */
#pragma once

#include "base/buf.h"
#include "sources/perf/reader.h"
#include "trace/profile.h"

/* In the order in which they are preferred. Those of each class are counted apart. */
enum sample_class {
	SAMPLES_OFF_CPU,
	SAMPLES_CPU,
	SAMPLES_OTHER,
	SAMPLE_CLASSES,
};

/* The samples of the first event of a class. */
struct event_samples {
	struct buf event;
	struct profile profile;
	VEC(uint32_t) frames; /* the profile's, by the reader's ids */
	bool lacks_periods;
};

/* Set `reader`; the rest starts as zeroes. */
struct sample_stacks {
	struct perf_reader *reader;
	struct event_samples classes[SAMPLE_CLASSES];
	struct buf other_event; /* one that is in none of those */
	VEC(uint32_t) line;
	struct buf text;
};

void sample_stacks_add(struct sample_stacks *stacks, const struct perf_record *record);
/*
 * Moves the samples of one event into an empty profile, and appends to `note` if there were others.
 * Returns false if there are none.
 */
bool sample_stacks_take(struct sample_stacks *stacks, bool prefers_cpu, struct profile *profile,
			struct buf *note);
void sample_stacks_deinit(struct sample_stacks *stacks);
