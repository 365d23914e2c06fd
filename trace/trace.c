#include "trace/trace.h"

#include "base/alloc.h"

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	vec_foreach (note, &trace->notes)
		free(*note);
	vec_foreach (thread, &trace->threads) {
		vec_deinit(&thread->spans);
		vec_deinit(&thread->samples);
	}
	vec_deinit(&trace->notes);
	vec_deinit(&trace->threads);
	vec_deinit(&trace->names);
	vec_deinit(&trace->objects);
	vec_deinit(&trace->kinds);
	stacks_deinit(&trace->stacks);
	interner_deinit(&trace->texts);
	free(trace);
}

const struct span *thread_span_at(const struct thread *thread, uint64_t time_ns)
{
	size_t low = 0, high = thread->spans.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (thread->spans.items[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low && time_ns < thread->end_ns ? &thread->spans.items[low - 1] : NULL;
}

uint32_t thread_name_at(const struct trace *trace, const struct thread *thread, uint64_t time_ns)
{
	const struct span *span =
		thread->flags & THREAD_RENAMED ? thread_span_at(thread, time_ns) : NULL;
	return (span ? span_kind(trace, span)->name : 0) ?: thread->name;
}

uint64_t trace_wait_ns(const struct trace *trace, const struct thread *thread,
		       const struct span *span)
{
	const struct span *first = span, *last = span;
	if (span_kind(trace, span)->flags & SPAN_CONTINUES)
		first--;
	else if (span != vec_last(&thread->spans) &&
		 span_kind(trace, span + 1)->flags & SPAN_CONTINUES)
		last++;
	return span_end_ns(thread, last) - first->start_ns;
}

static void judge_stack(struct trace_quality *quality, const struct trace *trace, uint32_t id,
			uint64_t sleeps, uint64_t ns)
{
	struct stack stack = stacks_get(&trace->stacks, id);
	bool whole = stack.count > 0;
	for (size_t i = 0; i < stack.count; i++) {
		uint32_t flags = stacks_frame(&trace->stacks, stack.frames[i]).flags;
		if (flags & FRAME_MARKER)
			whole = false;
		else
			quality->frames += sleeps;
		if (flags & FRAME_UNNAMED)
			quality->unnamed_frames += sleeps;
	}
	quality->asleep_ns += ns;
	quality->whole_ns += whole ? ns : 0;
}

struct trace_quality trace_quality(const struct trace *trace)
{
	AUTO_FREE uint64_t *sleeps = xcalloc(stacks_count(&trace->stacks), sizeof(*sleeps));
	AUTO_FREE uint64_t *ns = xcalloc(stacks_count(&trace->stacks), sizeof(*ns));
	vec_foreach (thread, &trace->threads) {
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (kind->state == SPAN_ASLEEP && kind->flags & SPAN_TARGET) {
				sleeps[kind->stack]++;
				ns[kind->stack] += span_end_ns(thread, span) - span->start_ns;
			}
		}
	}

	struct trace_quality quality = { 0 };
	for (uint32_t id = 0; id < stacks_count(&trace->stacks); id++)
		if (sleeps[id])
			judge_stack(&quality, trace, id, sleeps[id], ns[id]);
	return quality;
}
