/* Folds the samples in perf's text: the work of stackcollapse-perf. */
#pragma once

#include "base/input.h"
#include "collapse/stackcollapse/inliner.h"
#include "collapse/stackcollapse/sample_labels.h"
#include "collapse/stackcollapse/totals.h"

/* All zeroes but for the first two is a new one. */
struct samples {
	struct sample_options options;
	unsigned threads;
	struct totals totals;
	VEC(char *) notes; /* what the user should know, a sentence each */

	struct buf event;       /* the one that counts, once chosen */
	struct interner others; /* the first few that do not */
	uint64_t counted, stackless;
	struct inliner inliner;
};

void samples_deinit(struct samples *samples);

/* Adds a file's samples to the totals. */
int samples_read(struct samples *samples, struct input *input, struct error *err);
/* Adds the notes on all files together: events left out, or why nothing counted. */
void samples_finish(struct samples *samples);
