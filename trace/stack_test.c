#include "trace/stack_test.h"

#include "base/kernel_frames.h"

bool stack_has_frame(const struct stacks *stacks, uint32_t stack, const char *pattern)
{
	struct stack frames = stacks_get(stacks, stack);
	for (size_t i = 0; i < frames.count; i++)
		if (frame_matches(pattern, stacks_frame(stacks, frames.frames[i]).text))
			return true;
	return false;
}

struct stack_test stack_test_of_exits(const struct stacks *stacks)
{
	static const char *const patterns[] = { "do_exit", NULL };
	return (struct stack_test){ .stacks = stacks, .patterns = patterns };
}

void stack_test_deinit(struct stack_test *test)
{
	vec_deinit(&test->results);
}
