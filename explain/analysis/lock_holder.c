#include "explain/analysis/lock_holder.h"

/* An id may have been reused, and then the last thread that had it is taken. */
static const struct thread *thread_with_tid(const struct trace *trace, uint32_t tid)
{
	const struct thread *found = NULL;
	vec_foreach (thread, &trace->threads)
		if (thread->tid == tid && thread->name)
			found = thread;
	return found;
}

struct lock_holder lock_holder_find(const struct trace *trace, uint32_t tid)
{
	const struct thread *thread = thread_with_tid(trace, tid);
	struct lock_holder holder = { .tid = tid,
				      .name = thread ? trace->names.items[thread->name].text
						     : NULL };
	if (!thread || !thread->spans.count)
		return holder;
	const struct span_kind *last = span_kind(trace, vec_last(&thread->spans));
	if (thread->flags & THREAD_EXITED) {
		holder.state = HOLDER_EXITED;
	} else if (last->state == SPAN_ASLEEP) {
		holder.state = HOLDER_ASLEEP;
		holder.path = wait_site_of_stack(&trace->stacks, last->stack).path;
	} else if (last->state != SPAN_UNTRACED) {
		holder.state = HOLDER_BUSY;
	}
	return holder;
}
