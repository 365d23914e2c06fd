#include "explain/analysis/stalls.h"

#include <sys/param.h>

#include "explain/rules/idle.h"

enum {
	MOST_STALLS_FOUND = 4096
};

static void add_waits(stall_vec *stalls, const struct idle *idle, uint32_t id, uint64_t least_ns)
{
	const struct trace *trace = idle->trace;
	const struct thread *thread = &trace->threads.items[id];
	uint64_t seen_ns = 0;
	vec_foreach (span, &thread->spans) {
		const struct span_kind *kind = span_kind(trace, span);
		if (span->start_ns < seen_ns || !(kind->flags & SPAN_TARGET) ||
		    kind->state == SPAN_RUNNING || kind->state == SPAN_UNTRACED ||
		    idle_has_span(idle, id, span))
			continue;
		struct interval whole = trace_whole_span(trace, thread, span);
		if (whole.end_ns - whole.start_ns < least_ns)
			continue;
		bool is_open = whole.end_ns == trace->end_ns ||
			       (kind->flags & SPAN_UNENDED && !(thread->flags & THREAD_EXITED));
		vec_push(stalls,
			 (struct stall){ whole.start_ns, whole.end_ns, thread->tid, is_open });
		seen_ns = whole.end_ns;
	}
}

static int latest_first(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;
	return COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

stall_vec stalls_find(const struct trace *trace, struct stall_limits limits)
{
	stall_vec stalls = { 0 };
	vec_foreach (request, &trace->sockets.requests)
		if (limits.request_ns && request->ns >= limits.request_ns)
			vec_push(&stalls, (struct stall){ request->start_ns, request->end_ns, 0,
							  request->is_open });
	struct idle *idle = limits.wait_ns ? idle_create(trace) : NULL;
	for (uint32_t id = 1; idle && id < trace->threads.count; id++)
		add_waits(&stalls, idle, id, limits.wait_ns);
	idle_destroy(idle);
	vec_sort(&stalls, latest_first);
	stalls.count = MIN(stalls.count, MOST_STALLS_FOUND);
	return stalls;
}
