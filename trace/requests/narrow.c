#include "trace/requests/narrow.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "trace/joins/cuts.h"

static void add_time(interval_vec *times, const struct leg *leg)
{
	struct interval *last = times->count ? vec_last(times) : NULL;
	if (last && leg->start_ns >= last->start_ns && leg->start_ns <= last->end_ns)
		last->end_ns = MAX(last->end_ns, leg->end_ns);
	else
		vec_push(times, (struct interval){ leg->start_ns, leg->end_ns });
}

static void merge_times(interval_vec *times)
{
	vec_sort(times, interval_compare_starts);
	size_t kept = 0;
	vec_foreach (time, times) {
		if (kept && time->start_ns <= times->items[kept - 1].end_ns)
			times->items[kept - 1].end_ns =
				MAX(times->items[kept - 1].end_ns, time->end_ns);
		else
			times->items[kept++] = *time;
	}
	times->count = kept;
}

interval_vec *narrow_find_times(const struct trace *trace, uint64_t least_ns)
{
	const struct sockets *sockets = &trace->sockets;
	interval_vec *times = xcalloc(trace->threads.count, sizeof(*times));
	vec_foreach (request, &sockets->requests) {
		for (uint32_t i = 0; request->ns >= least_ns && i < request->leg_count; i++) {
			const struct leg *leg = &sockets->legs.items[request->first_leg + i];
			add_time(&times[leg->thread], leg);
			for (uint32_t id = leg->handover; id;
			     id = sockets->handovers.items[id].before)
				add_time(&times[sockets->handovers.items[id].thread], leg);
		}
	}
	for (size_t id = 0; id < trace->threads.count; id++)
		merge_times(&times[id]);
	return times;
}

void narrow_free_times(const struct trace *trace, interval_vec *times)
{
	for (size_t id = 0; id < trace->threads.count; id++)
		vec_deinit(&times[id]);
	free(times);
}

static void keep_only(struct trace *trace, struct thread *thread, const interval_vec *times)
{
	size_t next = 0;
	vec_foreach (span, &thread->spans) {
		while (next < times->count && times->items[next].end_ns <= span->start_ns)
			next++;
		struct span_kind kind = *span_kind(trace, span);
		if (!(kind.flags & SPAN_TARGET) ||
		    (next < times->count && times->items[next].start_ns <= span->start_ns))
			continue;
		kind.flags &= ~SPAN_TARGET;
		span->kind = trace_add_kind(trace, &kind);
	}
}

void narrow_to_requests(struct trace *trace, uint64_t least_ns)
{
	interval_vec *times = narrow_find_times(trace, least_ns);
	cut_vec cuts = { 0 };
	for (uint32_t id = 1; id < trace->threads.count; id++) {
		if (trace->threads.items[id].role != ROLE_TARGET)
			continue;
		vec_foreach (time, &times[id]) {
			vec_push(&cuts, (struct cut){ id, time->start_ns });
			vec_push(&cuts, (struct cut){ id, time->end_ns });
		}
	}
	cuts_make_at(trace, &cuts, CUT_ANY_SPAN);
	vec_deinit(&cuts);
	for (uint32_t id = 1; id < trace->threads.count; id++)
		keep_only(trace, &trace->threads.items[id], &times[id]);
	narrow_free_times(trace, times);
}
