#include "trace/joins/stuck.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/like_stacks.h"

/* In a trace of less than twice this length, half of it is enough. */
#define SHORTEST_STUCK_NS (200 * NS_PER_MS)

struct finder {
	struct joiner *joiner;
	struct like_stacks places;
	uint64_t *longest_ns; /* by place, of the waits that ended */
};

static void measure_ended_waits(struct finder *finder)
{
	const struct trace *trace = finder->joiner->trace;
	vec_foreach (thread, &trace->threads) {
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (kind->state != SPAN_ASLEEP || kind->flags & SPAN_UNENDED)
				continue;
			struct interval whole = { span->start_ns, span_end_ns(thread, span) };
			if (kind->flags & SPAN_JOINED)
				whole = trace_whole_span(trace, thread, span);
			uint64_t *longest_ns =
				&finder->longest_ns[like_stacks_get(&finder->places, kind->stack)];
			*longest_ns = MAX(*longest_ns, whole.end_ns - whole.start_ns);
		}
	}
}

/* A thread that was killed may have an unended wait from then, and another from its way out. */
static void judge_thread(struct finder *finder, struct thread *thread)
{
	const struct trace *trace = finder->joiner->trace;
	uint64_t shortest_ns = MIN(SHORTEST_STUCK_NS, (trace->end_ns - trace->start_ns) / 2);
	for (size_t first = 0; first < thread->spans.count; first++) {
		struct span *start = &thread->spans.items[first],
			    *end = thread->spans.items + thread->spans.count, *last = start;
		if (!(span_kind(trace, start)->flags & SPAN_UNENDED))
			continue;
		uint32_t place = like_stacks_get(&finder->places, span_kind(trace, start)->stack);
		for (struct span *span = start; span < end; span++)
			if (span_kind(trace, span)->flags & SPAN_UNENDED &&
			    like_stacks_get(&finder->places, span_kind(trace, span)->stack) ==
				    place)
				last = span;
		uint64_t ns = span_end_ns(thread, last) - start->start_ns;
		for (struct span *span = start;
		     span <= last && ns >= shortest_ns && ns / 2 > finder->longest_ns[place];
		     span++)
			if (span_kind(trace, span)->flags & SPAN_UNENDED)
				joiner_add_flags(finder->joiner, span, SPAN_STUCK);
		first = last - thread->spans.items;
	}
}

void stuck_find(struct joiner *joiner)
{
	struct trace *trace = joiner->trace;
	AUTO_FREE uint64_t *longest_ns = xcalloc(stacks_count(&trace->stacks), sizeof(uint64_t));
	struct finder finder = { joiner,
				 .places = { &trace->stacks, .likeness = LIKE_IN_USER_FRAMES },
				 longest_ns };
	measure_ended_waits(&finder);
	vec_foreach (thread, &trace->threads)
		judge_thread(&finder, thread);
	like_stacks_deinit(&finder.places);
}
