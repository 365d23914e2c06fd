/*
 * Steps out of code that a runtime generated, where there is only the frame pointer to go by. Code
 * that keeps no frame pointer leaves an older frame's in the register, and following that would
 * silently drop the frames in between. So every known sign of a stale one ends the walk.
 */
#pragma once

#include "unwind/walk.h"

enum {
	FRAME_POINTER_MAX_FRAME_SIZE = 1 << 20,
};

/* Moves the walk to the caller of its frame, or returns false. */
bool frame_pointer_step(struct walk *walk);
/* The same without the doubts, for a frame that is known to have `fp` as its frame pointer. */
bool frame_pointer_step_surely(struct walk *walk, uint64_t fp);
