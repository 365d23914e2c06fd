#include "trace/joins/cuts.h"

#include "base/alloc.h"

/* A span that ends at this very time needs no cut. */
static void find_cuts(const struct trace *trace, struct cut place, enum cut_scope scope,
		      struct interner *known, cut_vec *cuts)
{
	for (;; scope = CUT_SLEEPS_WITH_WAKERS) {
		const struct thread *thread = &trace->threads.items[place.thread];
		const struct span *span = thread_span_at(thread, place.time_ns - 1);
		if (!span || (scope != CUT_ANY_SPAN && !span_has_waker(trace, span)) ||
		    span_end_ns(thread, span) == place.time_ns)
			return;
		uint64_t key[] = { place.thread, place.time_ns };
		if (intern(known, key, sizeof(key)) <= cuts->count)
			return;
		vec_push(cuts, place);
		if (!span_has_waker(trace, span))
			return;
		place.thread = span->other;
	}
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

/* Marks a span as one of several, and returns what its later pieces are like. */
static struct span begin_pieces(struct trace *trace, struct thread *thread, struct span *span,
				uint64_t end_ns)
{
	struct span_kind kind = *span_kind(trace, span);
	if (kind.state == SPAN_ASLEEP && !(kind.flags & SPAN_JOINED)) {
		kind.flags |= SPAN_JOINED;
		span->kind = trace_add_kind(trace, &kind);
		vec_push(&thread->joined_waits, (struct interval){ span->start_ns, end_ns });
	}
	if (kind.state != SPAN_RUNNABLE)
		return *span;
	kind.flags = (kind.flags & ~SPAN_CONTINUES) | SPAN_PIECE;
	return (struct span){ .kind = trace_add_kind(trace, &kind), .other = span->other };
}

/* Makes the cuts from `cut` on that are this thread's, and returns the first that is another's. */
static const struct cut *cut_thread(struct trace *trace, const struct cut *cut,
				    const struct cut *end)
{
	uint32_t id = cut->thread;
	struct thread *thread = &trace->threads.items[id], after = { 0 };
	const struct sample *sample = thread->samples.items,
			    *last = sample ? sample + thread->samples.count : NULL;
	for (size_t i = 0; i < thread->spans.count; i++) {
		struct span span = thread->spans.items[i], later = span;
		uint64_t end_ns = span_end_ns(thread, &thread->spans.items[i]);
		if (cut < end && cut->thread == id && cut->time_ns < end_ns)
			later = begin_pieces(trace, thread, &span, end_ns);
		for (bool is_cut = true; is_cut; span = later) {
			is_cut = cut < end && cut->thread == id && cut->time_ns < end_ns;
			later.start_ns = is_cut ? cut++->time_ns : UINT64_MAX;
			size_t known = after.samples.count;
			for (; sample < last && sample->span == i &&
			       sample->time_ns <= later.start_ns;
			     sample++)
				vec_push(&after.samples,
					 (struct sample){ sample->time_ns, sample->stack,
							  after.spans.count });
			/* A piece with no sample keeps the stack that stood for its time. */
			uint64_t ignored;
			if (span_kind(trace, &span)->state == SPAN_RUNNING &&
			    after.samples.count == known)
				span.other = thread_sample_at(thread, &thread->spans.items[i],
							      span.start_ns, &ignored);
			vec_push(&after.spans, span);
		}
	}
	vec_deinit(&thread->spans);
	vec_deinit(&thread->samples);
	thread->spans = after.spans;
	thread->samples = after.samples;
	vec_sort(&thread->joined_waits, interval_compare_starts);
	return cut;
}

void cuts_make_at(struct trace *trace, const cut_vec *places, enum cut_scope scope)
{
	CLEANUP(interner_deinit) struct interner known = { 0 };
	cut_vec cuts = { 0 };
	vec_foreach (place, places)
		find_cuts(trace, *place, scope, &known, &cuts);
	vec_sort(&cuts, compare_cuts);
	for (const struct cut *cut = cuts.items; cuts.count && cut < cuts.items + cuts.count;)
		cut = cut_thread(trace, cut, cuts.items + cuts.count);
	vec_deinit(&cuts);
}

void cuts_make(struct joiner *joiner)
{
	cut_vec places = { 0 };
	vec_foreach (link, &joiner->links) {
		const struct thread *thread = &joiner->trace->threads.items[link->thread];
		const struct span *span = &thread->spans.items[link->span];
		if (span_end_ns(thread, span) > span->start_ns)
			vec_push(&places, (struct cut){ span->other, span_end_ns(thread, span) });
	}
	cuts_make_at(joiner->trace, &places, CUT_SLEEPS_WITH_WAKERS);
	vec_deinit(&places);
}
