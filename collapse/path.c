#include "collapse/path.h"

/* A thread whose timeline explains the time up to end_ns. */
struct level {
	uint32_t thread;
	uint64_t end_ns;
};

void path_walk(const struct trace *trace, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
	       void (*visit)(void *context, const struct path_step *step), void *context)
{
	VEC(struct level) levels = { 0 };
	vec_push(&levels, (struct level){ thread, to_ns });
	for (uint64_t now_ns = from_ns; now_ns < to_ns;) {
		struct level level = *vec_last(&levels);
		if (now_ns >= level.end_ns) {
			levels.count--;
			continue;
		}
		const struct thread *current = &trace->threads.items[level.thread];
		const struct span *span = thread_span_at(current, now_ns);
		uint64_t end_ns = level.end_ns;
		if (span && span_end_ns(current, span) < end_ns)
			end_ns = span_end_ns(current, span);
		else if (now_ns < trace->start_ns && trace->start_ns < end_ns)
			end_ns = trace->start_ns;

		if (span && span_has_waker(trace, span)) {
			vec_push(&levels, (struct level){ span->other, end_ns });
			continue;
		}
		visit(context,
		      &(struct path_step){ now_ns, end_ns, level.thread, span, levels.count - 1 });
		now_ns = end_ns;
	}
	vec_deinit(&levels);
}
