/* Asks whether stacks have certain frames. Patterns are those of frame_matches(). */
#pragma once

#include "trace/stacks.h"

bool stack_has_frame(const struct stacks *stacks, uint32_t stack, const char *pattern);

/*
 * Tests stacks for any of several frames, and remembers each answer. Set the first two members; the
 * rest starts as zeroes.
 */
struct stack_test {
	const struct stacks *stacks;
	const char *const *patterns; /* ends with NULL */
	VEC(uint8_t) results;        /* by stack: the answer plus 1, or 0 if it is not known yet */
};

/* A wake stack passes this test if the waker was exiting. */
struct stack_test stack_test_of_exits(const struct stacks *stacks);
void stack_test_deinit(struct stack_test *test);

static inline bool stack_test_passes(struct stack_test *test, uint32_t stack)
{
	uint8_t *result = vec_slot(&test->results, stack);
	for (const char *const *pattern = test->patterns; !*result; pattern++)
		*result = *pattern ? 2 * stack_has_frame(test->stacks, stack, *pattern) : 1;
	return *result == 2;
}
