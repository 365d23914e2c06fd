#include "trace/joins/cuts.h"

#include "base/alloc.h"

struct cut {
	uint32_t thread;
	uint64_t time_ns;
};

typedef VEC(struct cut) cut_vec;

/* A sleep that ends at this very time needs no cut: it was woken then, or is a link of its own. */
static void find_cuts(const struct trace *trace, uint32_t id, uint64_t time_ns,
		      struct interner *known, cut_vec *cuts)
{
	for (;;) {
		const struct thread *thread = &trace->threads.items[id];
		const struct span *span = thread_span_at(thread, time_ns - 1);
		if (!span || !span_has_waker(trace, span) || span_end_ns(thread, span) == time_ns)
			return;
		uint64_t key[] = { id, time_ns };
		if (intern(known, key, sizeof(key)) <= cuts->count)
			return;
		vec_push(cuts, (struct cut){ id, time_ns });
		id = span->other;
	}
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

/* Makes the cuts from `cut` on that are this thread's, and returns the first that is another's. */
static const struct cut *cut_thread(struct joiner *joiner, const struct cut *cut,
				    const struct cut *end)
{
	uint32_t id = cut->thread;
	struct thread *thread = &joiner->trace->threads.items[id], after = { 0 };
	size_t sample = 0;
	for (size_t i = 0; i < thread->spans.count; i++) {
		struct span span = thread->spans.items[i];
		uint64_t end_ns = span_end_ns(thread, &thread->spans.items[i]);
		bool is_cut = cut < end && cut->thread == id && cut->time_ns < end_ns;
		if (is_cut && !(span_kind(joiner->trace, &span)->flags & SPAN_JOINED)) {
			joiner_add_flags(joiner, &span, SPAN_JOINED);
			vec_push(&thread->joined_waits, (struct interval){ span.start_ns, end_ns });
		}
		for (; sample < thread->samples.count && thread->samples.items[sample].span == i;
		     sample++)
			thread->samples.items[sample].span = after.spans.count;
		vec_push(&after.spans, span);
		for (; cut < end && cut->thread == id && cut->time_ns < end_ns; cut++)
			vec_push(&after.spans,
				 (struct span){ cut->time_ns, span.kind, span.other });
	}
	vec_deinit(&thread->spans);
	thread->spans = after.spans;
	vec_sort(&thread->joined_waits, compare_starts);
	return cut;
}

void cuts_make(struct joiner *joiner)
{
	const struct trace *trace = joiner->trace;
	CLEANUP(interner_deinit) struct interner known = { 0 };
	cut_vec cuts = { 0 };
	vec_foreach (link, &joiner->links) {
		const struct thread *thread = &trace->threads.items[link->thread];
		const struct span *span = &thread->spans.items[link->span];
		if (span_end_ns(thread, span) > span->start_ns)
			find_cuts(trace, span->other, span_end_ns(thread, span), &known, &cuts);
	}
	vec_sort(&cuts, compare_cuts);
	for (const struct cut *cut = cuts.items; cuts.count && cut < cuts.items + cuts.count;)
		cut = cut_thread(joiner, cut, cuts.items + cuts.count);
	vec_deinit(&cuts);
}
