/*
 * A table of frames and of stacks, each stored once. Ids have no gaps, and stack 0 is the empty
 * one.
 */
#pragma once

#include "base/intern.h"

enum frame_flag {
	FRAME_KERNEL = 1,
	FRAME_UNNAMED = 2, /* it has no symbol: "[libfoo.so+0x1a40]" or "[unknown]" */
	FRAME_MARKER = 4,  /* it stands for no code: "[truncated]" or "[not started]" */
	FRAME_LIBRARY = 8, /* it is known to be in a system library or a toolchain's code */
	/* Its source is for explanations, and no part of its printed form. */
	FRAME_HIDES_SOURCE = 16,
	FRAME_INTERPRETED = 32, /* it is a function of an interpreted language */
	FRAME_INTERPRETER = 64, /* it is native code of the interpreter itself */
	FRAME_IN_LOOP = 128,    /* it is in a language that an event loop always runs */
};

#define FRAME_TRUNCATED "[truncated]"
#define FRAME_NOT_STARTED "[not started]"
#define FRAME_THROTTLED "[throttled]"

struct frame {
	const char *text;   /* as folded lines print it; not escaped for anything else */
	const char *source; /* "file.c:12", or "" */
	uint32_t flags;
};

struct stack {
	const uint32_t *frames; /* root first */
	size_t count;
};

/* All zeroes is an empty one. Pointers into it stay valid until it is freed. */
struct stacks {
	struct interner texts, frames, stacks;
	VEC(struct frame) by_id;  /* the frames, ready to use */
	VEC(uint32_t) text_sizes; /* and the lengths of their texts */
};

uint32_t stacks_add_frame(struct stacks *stacks, struct frame frame);
uint32_t stacks_add(struct stacks *stacks, struct stack stack);
void stacks_deinit(struct stacks *stacks);

static inline struct frame stacks_frame(const struct stacks *stacks, uint32_t frame)
{
	return frame ? stacks->by_id.items[frame - 1] : (struct frame){ "", "", 0 };
}

static inline size_t stacks_text_size(const struct stacks *stacks, uint32_t frame)
{
	return frame ? stacks->text_sizes.items[frame - 1] : 0;
}

static inline struct stack stacks_get(const struct stacks *stacks, uint32_t stack)
{
	return (struct stack){ interned_data(&stacks->stacks, stack),
			       interned_size(&stacks->stacks, stack) / sizeof(uint32_t) };
}

/* The ids of stacks and of frames are below these counts. Frame 0 is not used. */
static inline uint32_t stacks_count(const struct stacks *stacks)
{
	return interner_count(&stacks->stacks);
}

static inline uint32_t stacks_frame_count(const struct stacks *stacks)
{
	return interner_count(&stacks->frames);
}
