/* The last seconds of a recording, in bounded memory. */
#pragma once

#include "collectors/watch/backdrop.h"

/* All zeroes is an empty one. */
struct window {
	struct kept_record *info;
	struct backdrop backdrop; /* as of the start of the first chunk */
	struct chunk *first, *last;
	size_t bytes;
};

/*
 * Takes the chunk over, and drops those that `keep_ns` does not need. Returns false if memory has
 * made it drop more.
 */
bool window_add(struct window *window, struct chunk *chunk, uint64_t keep_ns);
void window_deinit(struct window *window);
