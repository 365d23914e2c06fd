#include "trace/joins/joiner.h"

void joiner_init(struct joiner *joiner, struct trace *trace, enum join_scope scope)
{
	static const char *const signalling[] = {
		"signal_wake_up*",   "complete_signal", "__send_signal*",
		"send_signal*",      "send_sigqueue",   "posixtimer_send_sigqueue",
		"zap_other_threads", "zap_process",     NULL
	};
	static const char *const queueing[] = { "__wake_up*", "do_notify_parent*", NULL };
	static const char *const timing_out[] = { "hrtimer_wakeup", "process_timeout", NULL };
	static const char *const for_signal[] = { "sigsuspend",
						  "do_sigtimedwait",
						  "__x64_sys_rt_sigsuspend",
						  "__arm64_sys_rt_sigsuspend",
						  "__x64_sys_pause",
						  "__do_sys_pause",
						  NULL };
	*joiner =
		(struct joiner){ .trace = trace,
				 .scope = scope,
				 .signals = { .stacks = &trace->stacks, .patterns = signalling },
				 .wait_queues = { .stacks = &trace->stacks, .patterns = queueing },
				 .timeouts = { .stacks = &trace->stacks, .patterns = timing_out },
				 .waits_for_signal = { .stacks = &trace->stacks,
						       .patterns = for_signal } };
}

void joiner_deinit(struct joiner *joiner)
{
	stack_test_deinit(&joiner->signals);
	stack_test_deinit(&joiner->wait_queues);
	stack_test_deinit(&joiner->timeouts);
	stack_test_deinit(&joiner->waits_for_signal);
	vec_deinit(&joiner->links);
}

bool joiner_is_signalled(struct joiner *joiner, const struct span_kind *sleep)
{
	return stack_test_passes(&joiner->signals, sleep->wake_stack) &&
	       !stack_test_passes(&joiner->wait_queues, sleep->wake_stack);
}

bool joiner_is_timed_out(struct joiner *joiner, const struct span_kind *sleep)
{
	return sleep->end == CHAIN_END_TIMER ||
	       stack_test_passes(&joiner->timeouts, sleep->wake_stack);
}

void joiner_add_flags(struct joiner *joiner, struct span *span, uint16_t flags)
{
	struct span_kind kind = *span_kind(joiner->trace, span);
	kind.flags |= flags;
	span->kind = trace_add_kind(joiner->trace, &kind);
}

void joiner_forget_wake(struct joiner *joiner, struct span *sleep, enum chain_end end)
{
	struct span_kind kind = *span_kind(joiner->trace, sleep);
	kind.end = end;
	kind.wake_stack = kind.waker_name = sleep->other = 0;
	sleep->kind = trace_add_kind(joiner->trace, &kind);
}
