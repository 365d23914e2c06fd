#include "trace/waits/interpreted_calls.h"

#include <stdio.h>
#include <string.h>

#define LOOP_CALLS_BACK "events.py _run"
#define LOOP_WAITS "base_events.py _run_once"

struct call_name {
	char text[64];
};

/* It is empty for the user's own code. */
static struct call_name name_of(struct frame frame)
{
	struct call_name name = { "" };
	const char *dot = strrchr(frame.text, '.');
	if (frame.flags & FRAME_INTERPRETED && frame.flags & FRAME_LIBRARY)
		snprintf(name.text, sizeof(name.text), "%.*s %s", (int)strcspn(frame.source, ":"),
			 frame.source, dot ? dot + 1 : frame.text);
	return name;
}

const struct wait_rule *interpreted_calls_rule(const struct stacks *stacks, struct stack stack,
					       size_t *index)
{
	const struct wait_rule *last = NULL;
	for (size_t i = stack.count; i--;) {
		struct frame frame = stacks_frame(stacks, stack.frames[i]);
		if (!(frame.flags & FRAME_INTERPRETED))
			continue;
		const struct wait_rule *rule = wait_rule_find(IN_LIBRARY_CODE, name_of(frame).text);
		if (!rule)
			break;
		last = rule;
		*index = i;
	}
	return last;
}

/* A callback may run a loop of its own, so the innermost of the two functions decides. */
bool interpreted_calls_hold_loop(const struct stacks *stacks, struct stack stack)
{
	for (size_t i = stack.count; i--;) {
		struct frame frame = stacks_frame(stacks, stack.frames[i]);
		struct call_name name = name_of(frame);
		if (strcmp(name.text, LOOP_WAITS) == 0)
			return false;
		if (frame.flags & FRAME_IN_LOOP || strcmp(name.text, LOOP_CALLS_BACK) == 0)
			return true;
	}
	return false;
}
