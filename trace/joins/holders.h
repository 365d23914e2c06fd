/*
 * Links the waits that no waker explains to the threads that hold their objects, and finds the
 * deadlocks among them.
 */
#pragma once

#include "trace/joins/joiner.h"
#include "trace/like_stacks.h"

/* Set `joiner`; the rest starts as zeroes. */
struct holders {
	struct joiner *joiner;
	struct map hold_by_span; /* by thread and index */
	struct like_stacks places;
};

void holders_deinit(struct holders *holders);

/*
 * Places the trace's held waits, and gives a sleep after a failed lock call that lock as its
 * object.
 */
void holders_find_held_waits(struct holders *holders);
/* Call it once retries have been joined. */
void holders_link(struct holders *holders);
