/* The parts of a folded line, from wakechain or any other tool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What one thread of a line was at. */
struct line_part {
	const char *thread;
	const char *const *frames; /* root first */
	size_t count;
	const char *label; /* "[running]", "[irq:timer]" and so on; NULL if none ends this part */
};

/* The part of the line's own thread. `count` is at least 1. */
struct line_part line_first_part(const char *const *frames, size_t count);
/* Moves on to the waker's part. False if the line, which stops at `end`, has none. */
bool line_next_part(struct line_part *part, const char *const *end);
