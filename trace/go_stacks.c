#include "trace/go_stacks.h"

#include <string.h>

#include "base/text.h"

static const char *const *const patterns[GO_SIGNS] = {
	[GO_SCHEDULES] = (const char *const[]){ "runtime.schedule", "runtime.stopm",
						"runtime.stoplockedm", NULL },
	[GO_KEEPS_HOUSE] =
		(const char *const[]){ "runtime.sysmon", "runtime.templateThread", NULL },
	[GO_SLEEPS] = (const char *const[]){ "time.Sleep", NULL },
	[GO_POLLS] = (const char *const[]){ "runtime.netpoll", NULL },
	[GO_RUNS_TIMER] = (const char *const[]){ "runtime.runOneTimer",
						 "runtime.(*timer).unlockAndRun", NULL },
	[GO_AWAITS_POLLER] = (const char *const[]){ "runtime.netpollblock", NULL },
	[GO_USES_NETWORK] = (const char *const[]){ "net.(*netFD).*", NULL },
	[GO_BRINGS_NEWS] = (const char *const[]){ "ep_poll_callback", NULL },
	[GO_INTERRUPTS_POLLER] = (const char *const[]){ "runtime.netpollBreak", NULL },
	[GO_ENDS_PROCESS] = (const char *const[]){ "zap_other_threads", NULL },
	[GO_EXITS] = (const char *const[]){ "do_exit", NULL },
};

void go_stacks_deinit(struct go_stacks *all)
{
	for (size_t i = 0; i < GO_SIGNS; i++)
		stack_test_deinit(&all->tests[i]);
}

bool go_stacks_has(struct go_stacks *all, uint32_t stack, enum go_sign sign)
{
	struct stack_test *test = &all->tests[sign];
	test->stacks = all->stacks;
	test->patterns = patterns[sign];
	return stack_test_passes(test, stack);
}

bool go_stacks_has_any(struct go_stacks *all, enum go_sign sign)
{
	for (uint32_t stack = 1; stack < stacks_count(all->stacks); stack++)
		if (go_stacks_has(all, stack, sign))
			return true;
	return false;
}

/* The compiler wraps the call of a `go` statement in a function that has its arguments. */
const char *go_stacks_entry(const struct go_stacks *all, uint32_t stack)
{
	struct stack frames = stacks_get(all->stacks, stack);
	for (size_t i = 0; i < frames.count; i++) {
		struct frame frame = stacks_frame(all->stacks, frames.frames[i]);
		if (frame.flags & (FRAME_KERNEL | FRAME_UNNAMED) ||
		    (!i && !text_starts_with(frame.text, "runtime.goexit")))
			break;
		if (i && !strstr(frame.text, ".gowrap") && strcmp(frame.text, "runtime.main") != 0)
			return frame.text;
	}
	return NULL;
}
