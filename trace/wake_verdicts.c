#include "trace/wake_verdicts.h"

#include "base/alloc.h"
#include "trace/wake_stack.h"

void wake_verdicts_deinit(struct wake_verdicts *verdicts)
{
	vec_deinit(&verdicts->frame_roles);
	vec_deinit(&verdicts->by_stack);
}

void wake_verdicts_add_frame(struct wake_verdicts *verdicts, uint32_t frame)
{
	if (frame >= verdicts->frame_roles.count)
		*vec_slot(&verdicts->frame_roles, frame) =
			kernel_frame_role(stacks_frame(verdicts->stacks, frame).text);
}

static struct wake_verdict judge(struct stacks *stacks, uint32_t id, bool by_idle_task)
{
	struct stack stack = stacks_get(stacks, id);
	AUTO_FREE const char **names = xcalloc(stack.count + 1, sizeof(*names));
	size_t kernel_count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		struct frame frame = stacks_frame(stacks, stack.frames[stack.count - 1 - i]);
		names[i] = frame.text;
		if (frame.flags & FRAME_KERNEL)
			kernel_count = i + 1;
	}
	/*
	 * A user function may have the name of a kernel function, so user frames are hidden. Some
	 * inputs do not say which frames are the kernel's, and then all of them have to count.
	 */
	for (size_t i = kernel_count; kernel_count && i < stack.count; i++)
		names[i] = "";
	size_t kept;
	enum chain_end end = wake_stack_judge(names, stack.count, by_idle_task, &kept);
	if (end == CHAIN_END_NONE)
		return (struct wake_verdict){ id, end, true };
	if (end == CHAIN_END_WAKER_UNKNOWN)
		return (struct wake_verdict){ 0, end, true };
	struct stack own = { stack.frames + stack.count - kept, kept };
	return (struct wake_verdict){ stacks_add(stacks, own), end, true };
}

/* Most wake stacks have no frame that could tell of an interrupt, and need no judging. */
static bool is_plain(const struct wake_verdicts *verdicts, struct stack stack)
{
	for (size_t i = 0; i < stack.count; i++)
		if (verdicts->frame_roles.items[stack.frames[i]] != KERNEL_FRAME_PLAIN)
			return false;
	return true;
}

struct wake_verdict wake_verdicts_get(struct wake_verdicts *verdicts, uint32_t stack,
				      bool by_idle_task)
{
	struct wake_verdict *verdict =
		vec_slot(&verdicts->by_stack, 2 * (size_t)stack + by_idle_task);
	if (verdict->known)
		return *verdict;
	if (!by_idle_task && is_plain(verdicts, stacks_get(verdicts->stacks, stack)))
		*verdict = (struct wake_verdict){ stack, CHAIN_END_NONE, true };
	else
		*verdict = judge(verdicts->stacks, stack, by_idle_task);
	return *verdict;
}
