#include "explain/rules/idle_line.h"

#include "base/kernel_frames.h"
#include "explain/rules/idle.h"
#include "trace/stack_test.h"

bool idle_has_line(struct folded_parts *parts, struct profile_line line)
{
	struct folded_part part = folded_parts_first(parts, line);
	if (parts->profile->measure == MEASURE_CPU)
		return frame_matches("swapper*", part.thread);
	if (parts->profile->measure == MEASURE_OFF_CPU && frame_matches("swapper*", part.thread))
		return true;
	if (part.end == CHAIN_END_RUNNING || part.end == CHAIN_END_RUNNABLE)
		return false;
	uint32_t stack = folded_parts_stack(parts, &part);
	/* A bare stack that does not stop in the scheduler may be a CPU sample, and no sleep. */
	bool is_bare_stack = part.end == CHAIN_END_NONE && part.count + 1 == line.count;
	if (is_bare_stack && !parts->profile->measure &&
	    !stack_has_frame(&parts->stacks, stack, "schedule*") &&
	    !stack_has_frame(&parts->stacks, stack, "__schedule"))
		return false;

	const struct wait_site *site = wait_sites_get(&parts->sites, stack);
	if (site->class == WAIT_POLL && idle_is_tracer(part.thread))
		return true;
	switch (site->class) {
	case WAIT_ACCEPT:
	case WAIT_FOR_WORK:
	case WAIT_JOIN:
		return true;
	case WAIT_CONDITION:
	case WAIT_FUTEX:
	case WAIT_SEMAPHORE:
	case WAIT_COMPLETION:
	case WAIT_POLL:
	case WAIT_SIGNAL:
		return part.end == CHAIN_END_NEVER_WOKEN || part.end == CHAIN_END_TIMER;
	case WAIT_CHILD:
	case WAIT_PIPE_READ:
		return part.end == CHAIN_END_NEVER_WOKEN;
	default:
		return site->in_kernel_thread && site->class == WAIT_OTHER;
	}
}
