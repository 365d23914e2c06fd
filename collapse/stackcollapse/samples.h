/* Folds the samples in perf's text: the work of stackcollapse-perf. */
#pragma once

#include "base/input.h"
#include "collapse/stackcollapse/inliner.h"
#include "collapse/stackcollapse/sample_labels.h"
#include "collapse/stackcollapse/totals.h"

/* Set `options` and `threads`; the rest starts as zeroes. */
struct samples {
	struct sample_options options;
	unsigned threads;
	struct totals totals;
	VEC(char *) notes; /* what the user should know, a sentence each */

	struct buf event;            /* the name of the event that counts, once it is chosen */
	struct interner others;      /* the names of the first few events that do not count */
	uint64_t counted, stackless; /* samples that were summed, and that had no frames */
	struct inliner inliner;
};

void samples_deinit(struct samples *samples);

/* Adds a file's samples to the totals. */
int samples_read(struct samples *samples, struct input *input, struct error *err);
/*
 * Adds the notes about all the files together: which events were left out, or why nothing counted.
 */
void samples_finish(struct samples *samples);
