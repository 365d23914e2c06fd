#include "trace/joins/kills.h"

#include "base/clock.h"

/* A handler may tidy up for this long, and sleep this often, before the thread ends. */
#define LONGEST_EXIT_NS NS_PER_S
#define SURE_EXIT_NS (50 * NS_PER_MS)
#define MOST_SLEEPS_IN_EXIT 3

static bool has_named_kernel_frame(const struct stacks *stacks, uint32_t id)
{
	struct stack stack = stacks_get(stacks, id);
	for (size_t i = 0; i < stack.count; i++)
		if ((stacks_frame(stacks, stack.frames[i]).flags &
		     (FRAME_KERNEL | FRAME_UNNAMED | FRAME_MARKER)) == FRAME_KERNEL)
			return true;
	return false;
}

/*
 * With no kernel names, the one sure sign of a signal is another process's wake of a private lock.
 */
static bool is_signalled(struct joiner *joiner, const struct thread *thread,
			 const struct span *sleep)
{
	const struct trace *trace = joiner->trace;
	const struct span_kind *kind = span_kind(trace, sleep);
	/* A thread that waits for its own alarm gets what it wanted. */
	if (joiner_is_signalled(joiner, kind))
		return kind->end != CHAIN_END_TIMER ||
		       !stack_test_passes(&joiner->waits_for_signal, kind->stack);
	return kind->owner_tid && span_has_waker(trace, sleep) && thread->flags & THREAD_EXITED &&
	       trace->threads.items[sleep->other].pid != thread->pid &&
	       thread->end_ns - span_end_ns(thread, sleep) < SURE_EXIT_NS &&
	       !has_named_kernel_frame(&trace->stacks, kind->wake_stack);
}

/* Ctrl-C ends the recording too, so a thread that has not exited yet may have been about to. */
static struct span *find_killed_sleep(struct joiner *joiner, struct thread *thread)
{
	bool has_exited = thread->flags & THREAD_EXITED;
	int later_sleeps = 0;
	uint32_t next_stack = 0;
	for (size_t i = thread->spans.count;
	     i-- && later_sleeps <= has_exited * MOST_SLEEPS_IN_EXIT;) {
		struct span *span = &thread->spans.items[i];
		uint64_t end_ns = span_end_ns(thread, span), rest_ns = thread->end_ns - end_ns;
		if (rest_ns > (has_exited ? LONGEST_EXIT_NS : SURE_EXIT_NS))
			break;
		if (!joiner_is_sleep(joiner, span) || span_kind(joiner->trace, span)->letter == 'D')
			continue;
		bool is_last_word = rest_ns < end_ns - span->start_ns ||
				    (has_exited && !later_sleeps && rest_ns < SURE_EXIT_NS);
		/* A thread that goes back to the same sleep has outlived the signal. */
		uint32_t stack = span_kind(joiner->trace, span)->stack;
		if (is_last_word && (!stack || stack != next_stack) &&
		    is_signalled(joiner, thread, span))
			return span;
		next_stack = stack;
		later_sleeps++;
	}
	return NULL;
}

void kills_find(struct joiner *joiner)
{
	vec_foreach (thread, &joiner->trace->threads) {
		if (!thread->spans.count)
			continue;
		struct span *last = vec_last(&thread->spans),
			    *killed = find_killed_sleep(joiner, thread);
		if (joiner_is_sleep(joiner, last) &&
		    span_kind(joiner->trace, last)->flags & SPAN_NEVER_WOKEN)
			joiner_add_flags(joiner, last, SPAN_UNENDED);
		if (killed)
			joiner_add_flags(joiner, killed, SPAN_UNENDED);
		if (killed && joiner->scope == JOIN_ALL)
			joiner_forget_wake(joiner, killed, CHAIN_END_NEVER_WOKEN);
	}
}
