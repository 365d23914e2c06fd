/*
 * Tells the user of a live tool why some of the frames that it printed have no name, and the fix.
 */
#pragma once

#include "base/vec.h"
#include "symbolize/symbolizer.h"

/* All zeroes is a fresh one. Each reason gets one line in the whole run, naming a few files. */
struct name_notes {
	VEC(uint32_t) unnamed_frames; /* This counts by file id, since the last print. */
	unsigned reasons_given;
};

void name_notes_deinit(struct name_notes *notes);

/* Counts a frame that has been printed. */
void name_notes_add(struct name_notes *notes, const struct named_frame *frame);
/* Prints what is new. `symbolizer` is the one that named the frames. */
void name_notes_print(struct name_notes *notes, const struct symbolizer *symbolizer);
