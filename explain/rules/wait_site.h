/* A stack in a few words: what it waits for, in which call, and under which of its own functions.
 */
#pragma once

#include "base/buf.h"
#include "explain/rules/wait_rules.h"
#include "trace/stacks.h"

/* Strings are the stack's own or static, and NULL where the stack does not tell. */
struct place {
	enum wait_class class;
	const char *label;      /* "a row lock" */
	const char *call;       /* "fdatasync" */
	const char *callers[2]; /* the nearest first */
	/* Where the label stands for several calls, a frame that all of them have. */
	const char *landmark;
	bool in_kernel_thread;
};

/* Of a stack that a thread slept in. */
struct place place_of_sleep(const struct stacks *stacks, uint32_t stack);
/* "fdatasync under XLogFlush (from CommitTransaction)", raw. Nothing if it has no call. */
void place_add_text(struct buf *out, const struct place *place);
/* Text that its stack has in a frame, for --match; or NULL. */
const char *place_match(const struct place *place);
/* What a CPU sample was in, raw: a function, a system call or a file. Nothing if it is empty. */
void place_add_sampled(struct buf *out, const struct stacks *stacks, uint32_t stack);

/* Whether a frame matches `pattern`, as for frame_matches(). */
bool stack_has_frame(const struct stacks *stacks, uint32_t stack, const char *pattern);
/* Adds a stack whose frames are bare text, root first. */
uint32_t stack_from_text(struct stacks *stacks, const char *const *frames, size_t count);

/* Remembers place_of_sleep(). Set `stacks`; the rest starts as zeroes. */
struct places {
	const struct stacks *stacks;
	VEC(struct place *) by_stack;
};

/* Valid until places_deinit(). */
const struct place *places_get(struct places *places, uint32_t stack);
void places_deinit(struct places *places);
