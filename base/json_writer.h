/* Writes JSON, and puts in the commas. A NULL key is for an item of an array. */
#pragma once

#include "base/buf.h"
#include "trace/filter.h"

/* `bracket` is '{' or '['; for json_close(), '}' or ']'. */
void json_open(struct buf *out, const char *key, char bracket);
void json_close(struct buf *out, char bracket);
/* A NULL text is null. */
void json_text(struct buf *out, const char *key, const char *text);
void json_count(struct buf *out, const char *key, uint64_t value);
void json_real(struct buf *out, const char *key, double value);
/* An array of the frames that `frames` keeps, root first. */
void json_stack(struct buf *out, const char *key, const struct stacks *stacks, uint32_t stack,
		enum filter_frames frames);
