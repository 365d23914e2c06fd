/* Writes a stack as the JSON of `explain` and `diff` has it. */
#pragma once

#include "base/buf.h"
#include "trace/filter.h"

/* Writes a JSON array of the frames of `stack` that `frames` keeps, root first. */
void json_stack(struct buf *out, const char *key, const struct stacks *stacks, uint32_t stack,
		enum filter_frames frames, bool with_lines);
