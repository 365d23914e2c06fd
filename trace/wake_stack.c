#include "trace/wake_stack.h"

#include "base/kernel_frames.h"

/* The first frame from the leaf that has this role, or `count`. */
static size_t find_role(const char *const *frames, size_t count, enum kernel_frame_role role)
{
	size_t i = 0;
	while (i < count && kernel_frame_role(frames[i]) != role)
		i++;
	return i;
}

enum chain_end wake_stack_judge(const char *const *frames, size_t count, bool by_idle_task,
				size_t *kept)
{
	*kept = count;
	if (find_role(frames, count, KERNEL_FRAME_DEFERRED) < count)
		return CHAIN_END_WAKER_UNKNOWN;

	size_t entry = find_role(frames, count, KERNEL_FRAME_IRQ_ENTRY);
	if (find_role(frames, entry, KERNEL_FRAME_OWN_WORK) == entry && entry < count) {
		while (entry < count && kernel_frame_role(frames[entry]) == KERNEL_FRAME_IRQ_ENTRY)
			entry++;
		*kept = entry;
	} else if (!by_idle_task) {
		/* Other softirq work stays the thread's: over loopback, the sender is the waker. */
		size_t timer = find_role(frames, count, KERNEL_FRAME_TIMER_FN);
		if (timer == count)
			return CHAIN_END_NONE;
		*kept = timer + 1;
	}

	for (size_t i = 0; i < *kept; i++) {
		enum chain_end interrupt = chain_end_of_interrupt_frame(frames[i]);
		if (interrupt != CHAIN_END_NONE)
			return interrupt;
	}
	return CHAIN_END_INTERRUPT;
}
