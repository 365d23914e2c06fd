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
		vec_deinit(&thread->processes);
		vec_deinit(&thread->joined_waits);
	}
	vec_deinit(&trace->notes);
	vec_deinit(&trace->threads);
	vec_deinit(&trace->names);
	vec_deinit(&trace->objects);
	trace_free_kinds(trace);
	vec_deinit(&trace->limits);
	vec_deinit(&trace->held_waits);
	vec_deinit(&trace->holders);
	processes_deinit(&trace->processes);
	sockets_deinit(&trace->sockets);
	stacks_deinit(&trace->stacks);
	interner_deinit(&trace->texts);
	free(trace);
}

int interval_compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

static void push_kind(struct trace *trace, const struct span_kind *kind)
{
	if (trace->kinds.count == trace->kinds.capacity) {
		vec_push(&trace->outgrown_kinds, trace->kinds.items);
		trace->kinds.items =
			xmemdup(trace->kinds.items, trace->kinds.count * sizeof(*kind));
	}
	vec_push(&trace->kinds, *kind);
}

void trace_free_kinds(struct trace *trace)
{
	vec_foreach (kinds, &trace->outgrown_kinds)
		free(*kinds);
	vec_deinit(&trace->outgrown_kinds);
	vec_deinit(&trace->kinds);
	map_deinit(&trace->kinds_by_hash);
}

/* An interner would keep a second copy of each kind, which would crowd the CPU's cache. */
uint32_t trace_add_kind(struct trace *trace, const struct span_kind *kind)
{
	for (uint64_t key = hash_bytes(kind, sizeof(*kind)) >> 1;; key++) {
		struct map_entry *entry = map_slot(&trace->kinds_by_hash, key);
		if (!entry->value) {
			entry->value = trace->kinds.count;
			push_kind(trace, kind);
		}
		if (memcmp(&trace->kinds.items[entry->value], kind, sizeof(*kind)) == 0)
			return entry->value;
	}
}

const struct span *thread_span_at(const struct thread *thread, uint64_t time_ns)
{
	size_t low = vec_count_while(span, &thread->spans, span->start_ns <= time_ns);
	return low && time_ns < thread->end_ns ? &thread->spans.items[low - 1] : NULL;
}

uint32_t thread_name_at(const struct trace *trace, const struct thread *thread, uint64_t time_ns)
{
	const struct span *span =
		thread->flags & THREAD_RENAMED ? thread_span_at(thread, time_ns) : NULL;
	return (span ? span_kind(trace, span)->name : 0) ?: thread->name;
}

/* Its first process holds from the start, so this is at least 1. */
static size_t memberships_until(const struct thread *thread, uint64_t time_ns)
{
	size_t low = 1, high = thread->processes.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (thread->processes.items[middle].since_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t thread_process_at(const struct thread *thread, uint64_t time_ns)
{
	return thread->processes.count
		       ? thread->processes.items[memberships_until(thread, time_ns) - 1].process
		       : 0;
}

uint64_t thread_next_exec_ns(const struct thread *thread, uint64_t time_ns)
{
	size_t next = memberships_until(thread, time_ns);
	return next < thread->processes.count ? thread->processes.items[next].since_ns : UINT64_MAX;
}

uint32_t thread_sample_at(const struct thread *thread, const struct span *span, uint64_t time_ns,
			  uint64_t *until_ns)
{
	const struct sample *samples = thread->samples.items;
	uint32_t index = span - thread->spans.items;
	size_t next = 0, high = thread->samples.count;
	while (next < high) {
		size_t middle = next + (high - next) / 2;
		if (samples[middle].span < index ||
		    (samples[middle].span == index && samples[middle].time_ns <= time_ns))
			next = middle + 1;
		else
			high = middle;
	}
	bool has_next = next < thread->samples.count && samples[next].span == index;
	*until_ns = has_next ? samples[next].time_ns : span_end_ns(thread, span);
	if (has_next)
		return samples[next].stack;
	return next && samples[next - 1].span == index ? samples[next - 1].stack : span->other;
}

static struct interval joined_wait_at(const struct thread *thread, uint64_t time_ns)
{
	size_t low = 1, high = thread->joined_waits.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (thread->joined_waits.items[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return thread->joined_waits.items[low - 1];
}

static const struct span *first_piece(const struct trace *trace, const struct span *span)
{
	while (span_kind(trace, span)->flags & SPAN_PIECE)
		span--;
	return span;
}

struct interval trace_whole_span(const struct trace *trace, const struct thread *thread,
				 const struct span *span)
{
	if (span_kind(trace, span)->flags & SPAN_JOINED)
		return joined_wait_at(thread, span->start_ns);
	const struct span *last = span;
	while (last != vec_last(&thread->spans) && span_kind(trace, last + 1)->flags & SPAN_PIECE)
		last++;
	return (struct interval){ first_piece(trace, span)->start_ns, span_end_ns(thread, last) };
}

uint64_t trace_wait_ns(const struct trace *trace, const struct thread *thread,
		       const struct span *span)
{
	span = first_piece(trace, span);
	if (span_kind(trace, span)->flags & SPAN_CONTINUES)
		span--;
	struct interval whole = trace_whole_span(trace, thread, span);
	const struct span *after = span != vec_last(&thread->spans) ? span + 1 : NULL;
	if (span_kind(trace, span)->flags & SPAN_JOINED)
		after = thread_span_at(thread, whole.end_ns);
	if (after && span_kind(trace, after)->flags & SPAN_CONTINUES)
		whole.end_ns = trace_whole_span(trace, thread, after).end_ns;
	return whole.end_ns - whole.start_ns;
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
	AUTO_FREE uint64_t *samples = xcalloc(stacks_count(&trace->stacks), sizeof(*samples));
	vec_foreach (thread, &trace->threads) {
		vec_foreach (sample, &thread->samples)
			samples[sample->stack] += thread->role == ROLE_TARGET;
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (kind->state == SPAN_ASLEEP && kind->flags & SPAN_TARGET) {
				sleeps[kind->stack]++;
				ns[kind->stack] += span_end_ns(thread, span) - span->start_ns;
			}
		}
	}

	struct trace_quality quality = { 0 }, sampled = { 0 };
	for (uint32_t id = 0; id < stacks_count(&trace->stacks); id++) {
		if (sleeps[id])
			judge_stack(&quality, trace, id, sleeps[id], ns[id]);
		if (samples[id])
			judge_stack(&sampled, trace, id, samples[id], samples[id]);
	}
	quality.samples = sampled.asleep_ns;
	quality.whole_samples = sampled.whole_ns;
	quality.sample_frames = sampled.frames;
	quality.unnamed_sample_frames = sampled.unnamed_frames;
	return quality;
}
