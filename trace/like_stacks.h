/*
 * Tells which stacks are alike. Their frames may differ in source lines, and stacks of one place in
 * a program may differ in how deep into the kernel they were taken.
 */
#pragma once

#include "trace/stacks.h"

enum likeness {
	LIKE_IN_ALL_FRAMES,
	LIKE_IN_USER_FRAMES, /* or in all, if they have no user frames but a marker */
};

/* Set the first two members; the rest starts as zeroes. */
struct like_stacks {
	const struct stacks *stacks;
	enum likeness likeness;
	struct interner shapes;
	VEC(uint32_t) first_by_shape;
	VEC(uint32_t) by_stack; /* the answer plus 1, or 0 if it is not known yet */
	VEC(const char *) texts;
};

void like_stacks_deinit(struct like_stacks *like);

/* The slow path of like_stacks_get(). */
uint32_t like_stacks_find(struct like_stacks *like, uint32_t id);

/* Returns one stack for all that are like this one: the first of them that was asked about. */
static inline uint32_t like_stacks_get(struct like_stacks *like, uint32_t stack)
{
	uint32_t known = stack < like->by_stack.count ? like->by_stack.items[stack] : 0;
	return known ? known - 1 : like_stacks_find(like, stack);
}
