#include "tests/unit/critical_path_model.h"

static const struct span *span_at(const struct thread *thread, uint64_t time_ns)
{
	vec_foreach (span, &thread->spans)
		if (span->start_ns <= time_ns && time_ns < span_end_ns(thread, span))
			return span;
	return NULL;
}

static bool has_frame(const struct trace *trace, uint32_t id, const char *function)
{
	struct stack stack = stacks_get(&trace->stacks, id);
	for (size_t i = 0; i < stack.count; i++)
		if (strcmp(stacks_frame(&trace->stacks, stack.frames[i]).text, function) == 0)
			return true;
	return false;
}

static const struct thread *waker_of(const struct trace *trace, const struct span *wait)
{
	return &trace->threads.items[wait->other];
}

static bool exists_at(const struct trace *trace, const struct thread *thread, uint64_t time_ns)
{
	const struct span *span = span_at(thread, time_ns);
	return span && !(span_kind(trace, span)->flags & SPAN_NOT_STARTED);
}

/* A join is a wait that a target thread ends by exiting. */
static bool is_join(const struct trace *trace, const struct span *span)
{
	const struct span_kind *kind = span_kind(trace, span);
	return span_has_waker(trace, span) && !(kind->flags & SPAN_NOT_STARTED) &&
	       waker_of(trace, span)->role == ROLE_TARGET &&
	       has_frame(trace, kind->wake_stack, "do_exit");
}

/* Returns the wait whose waker explains `wait`. That is a later join, or else `wait` itself. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes as deep as a thread of a short history has joins. */
static const struct span *deciding_wait(const struct trace *trace, const struct thread *thread,
					const struct span *wait)
{
	if (!is_join(trace, wait))
		return wait;
	for (const struct span *next = wait + 1; next <= vec_last(&thread->spans); next++) {
		if (!is_join(trace, next))
			continue;
		const struct span *later = deciding_wait(trace, thread, next);
		uint64_t end_ns = span_end_ns(thread, wait);
		bool outlives =
			span_end_ns(thread, later) - end_ns >= (end_ns - wait->start_ns) / 4;
		return outlives && exists_at(trace, waker_of(trace, later), wait->start_ns) ? later
											    : wait;
	}
	return wait;
}

/* Returns the join that takes the time of `work`, which has no waker, or NULL. */
static const struct span *join_beside(const struct trace *trace, const struct thread *thread,
				      const struct span *work)
{
	const struct span *join = work;
	while (join < vec_last(&thread->spans) && !span_has_waker(trace, join))
		join++;
	if (!is_join(trace, join))
		return NULL;
	const struct thread *child = waker_of(trace, deciding_wait(trace, thread, join));
	const struct span *first = join;
	while (first > thread->spans.items && !span_has_waker(trace, first - 1) &&
	       exists_at(trace, child, first[-1].start_ns))
		first--;
	bool waits_longer =
		span_end_ns(thread, join) - join->start_ns >= join->start_ns - first->start_ns;
	return first <= work && waits_longer ? join : NULL;
}

enum stream {
	NO_STREAM,
	READS_PIPE,
	WRITES_PIPE,
	AWAITS_CONDITION,
};

static enum stream stream_of(const struct trace *trace, const struct span *span)
{
	uint32_t stack = span_kind(trace, span)->stack;
	if (!span_has_waker(trace, span))
		return NO_STREAM;
	if (has_frame(trace, stack, "pipe_read"))
		return READS_PIPE;
	if (has_frame(trace, stack, "pipe_write"))
		return WRITES_PIPE;
	return has_frame(trace, stack, "futex_wait") ? AWAITS_CONDITION : NO_STREAM;
}

/* If `work` lies between two like waits for the same target thread, returns the second of them. */
static const struct span *coming_stream_wait(const struct trace *trace, const struct thread *thread,
					     const struct span *work)
{
	const struct span *before = NULL, *after = NULL;
	vec_foreach (span, &thread->spans) {
		if (stream_of(trace, span) == NO_STREAM)
			continue;
		if (span < work)
			before = span;
		else if (!after)
			after = span;
	}
	if (!before || !after || before->other != after->other ||
	    stream_of(trace, before) != stream_of(trace, after))
		return NULL;
	return waker_of(trace, after)->role == ROLE_TARGET ? after : NULL;
}

static bool stage_is_slower(const struct trace *trace, uint32_t id, const struct span *wait,
			    uint64_t time_ns)
{
	if (is_join(trace, wait))
		return true;
	const struct span *span = span_at(waker_of(trace, wait), time_ns);
	if (!span || span_kind(trace, span)->state == SPAN_UNTRACED)
		return false;
	if (span_kind(trace, span)->state == SPAN_RUNNING)
		return true;
	/*
	 * `other` is the stage's waker or, if the stage is runnable, the thread that has its CPU.
	 */
	return stream_of(trace, wait) != AWAITS_CONDITION && span->other != id;
}

/* Returns the wait that a target thread is in, or is taken to be in, or NULL. */
static const struct span *wait_at(const struct trace *trace, struct critical_waiter here,
				  uint64_t time_ns)
{
	const struct thread *thread = &trace->threads.items[here.thread];
	if (span_has_waker(trace, here.span))
		return here.span;
	const struct span *wait = coming_stream_wait(trace, thread, here.span);
	if (wait)
		return stage_is_slower(trace, here.thread, wait, time_ns) ? wait : NULL;
	return join_beside(trace, thread, here.span);
}

static bool is_on_path(const model_path *path, uint32_t thread)
{
	vec_foreach (waiter, path)
		if (waiter->thread == thread)
			return true;
	return false;
}

void critical_path_model(const struct trace *trace, uint32_t id, uint64_t time_ns, model_path *path,
			 unsigned detours[DETOUR_COUNT])
{
	path->count = 0;
	while (id) {
		const struct thread *thread = &trace->threads.items[id];
		struct critical_waiter here = { id, span_at(thread, time_ns) };
		uint32_t waker =
			here.span && span_has_waker(trace, here.span) ? here.span->other : 0;
		const struct span *wait = here.span && thread->role == ROLE_TARGET
						  ? wait_at(trace, here, time_ns)
						  : NULL;
		id = wait ? deciding_wait(trace, thread, wait)->other : waker;
		if (id != waker && is_on_path(path, here.thread)) {
			detours[DETOUR_REFUSED]++;
			id = waker;
		} else if (id != waker) {
			enum detour of_work =
				stream_of(trace, wait) ? DETOUR_PIPELINE : DETOUR_BESIDE_CHILD;
			detours[waker ? DETOUR_LATER_CHILD : of_work]++;
			here.span = wait;
		}
		vec_push(path, here);
	}
}
