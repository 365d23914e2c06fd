#include "explain/rules/idle_requests.h"

#include <sys/param.h>

#include "trace/requests/narrow.h"
#include "trace/waits/sleeps.h"

static void set_aside_long_poll(const struct trace *trace, const struct request *poll,
				bool *verdicts)
{
	const struct thread *thread = &trace->threads.items[poll->thread];
	const struct span *middle =
		thread_span_at(thread, poll->start_ns + (poll->end_ns - poll->start_ns) / 2);
	if (middle && span_is_sleep(trace, middle) && span_ns(thread, middle) > poll->ns / 2)
		verdicts[middle - thread->spans.items] = true;
}

/*
 * A wake comes a little after the data that causes it, so a mere touch of a request is not enough.
 */
static void count_pending(const struct thread *thread, const interval_vec *times, bool *verdicts)
{
	size_t next = 0;
	for (size_t i = 0; i < thread->spans.count && next < times->count; i++) {
		const struct span *span = &thread->spans.items[i];
		uint64_t end_ns = span_end_ns(thread, span), pending_ns = 0;
		for (; next < times->count && times->items[next].start_ns < end_ns; next++) {
			struct interval time = times->items[next];
			pending_ns += MIN(time.end_ns, end_ns) - MAX(time.start_ns, span->start_ns);
			if (time.end_ns > end_ns)
				break;
		}
		verdicts[i] &= pending_ns <= span_ns(thread, span) / 2;
	}
}

void idle_requests_judge(const struct trace *trace, bool *verdicts, const size_t *first_by_thread)
{
	vec_foreach (poll, &trace->sockets.long_polls)
		set_aside_long_poll(trace, poll, verdicts + first_by_thread[poll->thread]);
	interval_vec *times = narrow_find_times(trace, 0);
	for (uint32_t id = 1; id < trace->threads.count; id++)
		count_pending(&trace->threads.items[id], &times[id],
			      verdicts + first_by_thread[id]);
	narrow_free_times(trace, times);
}
