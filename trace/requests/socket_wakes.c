#include "trace/requests/socket_wakes.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/stack_test.h"

/* The longest that the kernel takes for the rest of a send. */
#define END_OF_SEND_NS (100 * NS_PER_US)

void socket_wakes_time_sends(struct trace *trace)
{
	static const char *const sending[] = { "tcp_sendmsg*", "unix_stream_sendmsg",
					       "unix_dgram_sendmsg", NULL };
	CLEANUP(stack_test_deinit)
	struct stack_test is_sending = { .stacks = &trace->stacks, .patterns = sending };
	AUTO_FREE uint64_t *by_thread = xcalloc(trace->threads.count, sizeof(uint64_t));
	AUTO_FREE uint64_t *by_socket = xcalloc(trace->sockets.by_id.count + 1, sizeof(uint64_t));
	vec_foreach (action, &trace->sockets.actions) {
		const struct thread *thread = &trace->threads.items[action->thread];
		action->time_ns = action->time_ns < trace->end_ns ? action->time_ns : trace->end_ns;
		action->arrived_ns =
			action->arrived_ns < trace->end_ns ? action->arrived_ns : trace->end_ns;
		const struct span *span = action->flags & ACTION_IS_SEND
						  ? thread_span_at(thread, action->time_ns)
						  : NULL;
		if (span && span > thread->spans.items &&
		    action->time_ns - span->start_ns < END_OF_SEND_NS &&
		    span_kind(trace, span - 1)->flags & SPAN_PREEMPTED &&
		    stack_test_passes(&is_sending, span_kind(trace, span - 1)->stack)) {
			uint64_t preempted_ns = trace_whole_span(trace, thread, span - 1).start_ns;
			if (preempted_ns > by_thread[action->thread] &&
			    preempted_ns > by_socket[action->socket])
				action->time_ns = preempted_ns;
		}
		by_thread[action->thread] = by_socket[action->socket] = action->time_ns;
	}
}

/* Something that makes a poll of one process return. */
struct news {
	uint64_t time_ns;
	uint32_t process, object, reader;
};

typedef VEC(struct news) news_vec;

static int compare_news(const void *left, const void *right)
{
	const struct news *a = left, *b = right;
	return COMPARE(a->process, b->process) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->object, b->object);
}

/* What comes unasked on a connection that the target made is no answer that it had to wait for. */
static void find_news(const struct doings *doings, news_vec *all)
{
	const struct trace *trace = doings->trace;
	const struct sockets *sockets = &trace->sockets;
	for (uint32_t id = 1; id < sockets->by_id.count; id++) {
		const struct socket *socket = &sockets->by_id.items[id];
		bool was_asked = false;
		for (uint32_t number = doings->first_actions[id]; number;
		     number = doings->next_actions[number - 1]) {
			const struct socket_action *action = doings_action(doings, number);
			uint32_t process = thread_process(&trace->threads.items[action->thread]);
			if (socket->connected_ns && number == doings->first_actions[id])
				vec_push(all,
					 (struct news){
						 socket->connected_ns, process,
						 sockets->services.items[socket->service].object,
						 action->thread });
			if (action->arrived_ns && (socket->service || was_asked))
				vec_push(all, (struct news){ action->arrived_ns, process,
							     socket->object, action->thread });
			was_asked = action->flags & ACTION_IS_SEND;
		}
	}
	vec_sort(all, compare_news);
}

/*
 * An interrupt or the hypervisor can hold a CPU up between an arrival and its wake. The wake's
 * stack then still shows that a connection had news, and the thread goes on to read that.
 */
static bool has_ended(const struct news *news, struct interval sleep, bool is_woken_reader)
{
	return news->time_ns + ARRIVAL_TO_WAKE_NS >=
	       (is_woken_reader ? sleep.start_ns : sleep.end_ns);
}

void socket_wakes_name_polls(struct doings *doings)
{
	static const char *const delivering[] = { "tcp_data_queue",
						  "tcp_data_ready",
						  "tcp_rcv_established",
						  "tcp_child_process",
						  "unix_stream_sendmsg",
						  "unix_stream_connect",
						  NULL };
	struct trace *trace = doings->trace;
	CLEANUP(stack_test_deinit)
	struct stack_test by_connection = { .stacks = &trace->stacks, .patterns = delivering };
	news_vec all = { 0 };
	find_news(doings, &all);
	trace_foreach_span (thread, span, trace) {
		struct span_kind kind = *span_kind(trace, span);
		if (!all.count || !span_is_sleep(trace, span) || kind.object ||
		    kind.end == CHAIN_END_TIMER || kind.flags & (SPAN_UNENDED | SPAN_HELD) ||
		    doings_class(doings, span) != WAIT_POLL)
			continue;
		struct interval sleep = trace_whole_span(trace, thread, span);
		struct news wake = { sleep.end_ns, thread_process(thread), UINT32_MAX,
				     thread_id(trace, thread) };
		size_t count = vec_count_while(news, &all, compare_news(news, &wake) < 0);
		const struct news *last = count ? &all.items[count - 1] : NULL;
		if (!last || last->process != wake.process ||
		    !has_ended(last, sleep,
			       last->reader == wake.reader &&
				       stack_test_passes(&by_connection, kind.wake_stack)))
			continue;
		kind.object = last->object;
		span->kind = trace_add_kind(trace, &kind);
	}
	vec_deinit(&all);
}
