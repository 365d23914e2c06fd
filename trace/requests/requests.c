#include "trace/requests/requests.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/joins/cuts.h"
#include "trace/requests/path.h"
#include "trace/requests/socket_wakes.h"
#include "trace/stack_test.h"

/*
 * A request that lay aside for this long is a long poll. A timer may be a delay that a handler
 * chose.
 */
#define LONG_POLL_FOR_NEWS_NS (100 * NS_PER_MS)
#define LONG_POLL_FOR_TIMER_NS (500 * NS_PER_MS)
/* A send extends no reply if the server has rested this long since the send before. */
#define IDLE_NS NS_PER_MS
/* A client can have a reply, and ask again, this long before the call that sent it has ended. */
#define SEND_JITTER_NS (200 * NS_PER_US)
#define STREAM_GAP_NS (10 * NS_PER_MS)

enum {
	/*
	 * A connection is a stream if it has this many sends that nothing asked for, and one for
	 * every so many exchanges. Or the same for requests that arrive before the last reply,
	 * which jitter can mimic.
	 */
	FEWEST_PUSHES = 2,
	EXCHANGES_PER_PUSH = 200,
	FEWEST_OVERLAPS = 3,
	EXCHANGES_PER_OVERLAP = 10,
	FEWEST_STREAM_GAPS = 4, /* between the sends of one reply, for that to be a stream */
	FEWEST_UPLOAD_GAPS = 3, /* between the reads of an unanswered request, likewise */
	SAME_DELAY_ONE_IN = 20,
	PROXY_MISSES_ONE_IN = 10, /* at most, of its exchanges have no call */
};

/* A request while it is put together. */
struct exchange {
	struct request request;                       /* as of its last send, if it has had one */
	const struct socket_action *last, *last_read; /* `last` is NULL between exchanges */
	struct pauses pauses;
	uint32_t send_gaps, read_gaps;
	bool is_answered;
};

/* How long a request lay aside. */
struct delay {
	uint32_t service, request;
	uint64_t ns;
};

typedef VEC(struct delay) delay_vec;

/* What a service has been seen to do. */
struct habits {
	uint64_t exchanges, calling_exchanges;
	uint32_t last_reader;
	bool speaks_first;
};

struct finder {
	struct trace *trace;
	struct sockets *sockets;
	struct doings doings;
	struct path_finder paths;
	struct stack_test needs_room;
	delay_vec timed, suspects; /* the latter may be long polls, or timed like the former */
	struct habits *habits;     /* by service */

	/* These are for the connection at hand. */
	uint32_t socket, service;
	struct exchange exchange;
	const struct socket_action *previous; /* on it, whether or not that was in an exchange */
	uint64_t replied_ns;
	uint64_t exchanges, pushes, overlaps, long_polls;
};

static struct moment moment_of(const struct socket_action *action)
{
	return (struct moment){ action->time_ns, action->thread };
}

static void add_queued(struct finder *finder, uint64_t from_ns, struct moment until)
{
	uint64_t unaccepted_ns = finder->sockets->by_id.items[finder->socket].unaccepted_ns;
	uint64_t accepted_ns = MIN(MAX(unaccepted_ns, from_ns), until.time_ns);
	path_add_leg(&finder->paths,
		     (struct leg){ from_ns, accepted_ns, until.thread, .phase = PHASE_UNACCEPTED });
	path_add_leg(&finder->paths, (struct leg){ accepted_ns, until.time_ns, until.thread,
						   .phase = PHASE_UNREAD });
}

static void begin_exchange(struct finder *finder, uint64_t start_ns, struct moment taken)
{
	finder->exchange =
		(struct exchange){ .request = { .start_ns = start_ns,
						.socket = finder->socket,
						.first_leg = finder->sockets->legs.count,
						.is_older = start_ns == finder->trace->start_ns } };
	add_queued(finder, start_ns, taken);
}

/* The request takes in all legs so far. */
static void reach(struct finder *finder, struct moment end)
{
	struct request *request = &finder->exchange.request;
	request->end_ns = end.time_ns;
	request->thread = end.thread;
	request->leg_count = finder->sockets->legs.count - request->first_leg;
	finder->exchange.is_answered = true;
}

static void end_exchange(struct finder *finder)
{
	struct sockets *sockets = finder->sockets;
	struct exchange *exchange = &finder->exchange;
	struct request request = exchange->request;
	struct delay delay = { finder->service, sockets->requests.count,
			       exchange->pauses.for_timer_ns + exchange->pauses.for_news_ns };
	bool is_stream = exchange->send_gaps >= FEWEST_STREAM_GAPS;
	bool counts = exchange->is_answered && !is_stream;
	if (exchange->last || exchange->is_answered)
		sockets->legs.count = request.first_leg + (counts ? request.leg_count : 0);
	finder->exchanges += exchange->is_answered;
	finder->habits[finder->service].exchanges += exchange->is_answered;
	finder->habits[finder->service].calling_exchanges +=
		exchange->is_answered && exchange->pauses.has_called;
	finder->pushes += is_stream ? FEWEST_PUSHES : 0;
	finder->replied_ns = exchange->is_answered ? request.end_ns : finder->replied_ns;
	if (counts) {
		for (uint32_t i = 0; i < request.leg_count; i++) {
			const struct leg *leg = &sockets->legs.items[request.first_leg + i];
			request.ns += leg->end_ns - leg->start_ns;
		}
		if (exchange->pauses.for_news_ns >= LONG_POLL_FOR_NEWS_NS ||
		    delay.ns >= LONG_POLL_FOR_TIMER_NS)
			vec_push(&finder->suspects, delay);
		else if (exchange->pauses.for_timer_ns >= LONG_POLL_FOR_NEWS_NS / 2)
			vec_push(&finder->timed, delay);
		vec_push(&sockets->requests, request);
	}
	*exchange = (struct exchange){ 0 };
}

static struct pauses add_work(struct finder *finder, struct moment until)
{
	return path_follow(&finder->paths, finder->exchange.request.start_ns,
			   moment_of(finder->exchange.last), until);
}

static void add_pauses(struct exchange *exchange, struct pauses pauses)
{
	exchange->pauses.for_timer_ns += pauses.for_timer_ns;
	exchange->pauses.for_news_ns += pauses.for_news_ns;
	exchange->pauses.has_called |= pauses.has_called;
}

static void take_read(struct finder *finder, const struct socket_action *read)
{
	struct exchange *exchange = &finder->exchange;
	bool was_there = exchange->last_read && exchange->last_read->flags & ACTION_LEFT_MORE;
	if (!exchange->last || (exchange->is_answered && (read->arrived_ns || !was_there))) {
		end_exchange(finder);
		uint64_t start_ns = read->arrived_ns ?: read->time_ns;
		finder->overlaps += start_ns + SEND_JITTER_NS < finder->replied_ns;
		begin_exchange(finder, start_ns, moment_of(read));
	} else if (!was_there && read->arrived_ns > exchange->last->time_ns) {
		exchange->read_gaps++;
		add_queued(finder, read->arrived_ns, moment_of(read));
	} else if (!(exchange->last->flags & ACTION_LEFT_FULL)) {
		add_pauses(exchange, add_work(finder, moment_of(read)));
	}
	exchange->last = exchange->last_read = read;
	finder->habits[finder->service].last_reader = read->thread;
}

/* When a send began to wait for room, if it had to; or else when it ended. */
static struct moment find_blocking(struct finder *finder, const struct socket_action *send)
{
	const struct thread *thread = &finder->trace->threads.items[send->thread];
	const struct doings *doings = &finder->doings;
	size_t earlier = doings_count_before(doings, send->thread, send->time_ns);
	uint64_t since_ns =
		MAX(finder->exchange.last->time_ns,
		    earlier ? doings->by_thread[send->thread].deeds.items[earlier - 1].time_ns : 0);
	struct moment moment = moment_of(send);
	const struct span *span = thread_span_at(thread, send->time_ns - 1);
	for (; span && span > thread->spans.items && span->start_ns > since_ns; span--) {
		if (!span_is_sleep(finder->trace, span))
			continue;
		if (!stack_test_passes(&finder->needs_room, span_kind(finder->trace, span)->stack))
			break;
		moment.time_ns = span->start_ns;
	}
	return moment;
}

/*
 * A server that speaks first does so as soon as it gets to a connection, and not after a timeout.
 */
static void take_unasked_send(struct finder *finder, const struct socket_action *send)
{
	const struct socket *socket = &finder->sockets->by_id.items[finder->socket];
	const struct span *rest = doings_rest_before(&finder->doings, send->thread, send->time_ns);
	bool has_timed_out = rest && span_kind(finder->trace, rest)->end == CHAIN_END_TIMER &&
			     span_end_ns(&finder->trace->threads.items[send->thread], rest) >
				     socket->connected_ns + IDLE_NS &&
			     !wait_class_is_handoff(doings_class(&finder->doings, rest));
	if (!socket->connected_ns || socket->connected_ns > send->time_ns || has_timed_out ||
	    send != doings_action(&finder->doings, finder->doings.first_actions[finder->socket])) {
		const struct socket_action *previous = finder->previous;
		finder->pushes += !previous || (!(previous->flags & ACTION_LEFT_FULL) &&
						send->time_ns - previous->time_ns >= IDLE_NS);
		return;
	}
	finder->habits[finder->service].speaks_first = true;
	finder->habits[finder->service].last_reader = send->thread;
	begin_exchange(finder, socket->connected_ns, moment_of(send));
	finder->exchange.last = send;
	reach(finder, moment_of(send));
}

/* A loop that is never idle shows a stream by small sends between its other work. */
static bool is_stream_gap(struct finder *finder, struct moment until, struct pauses pauses)
{
	const struct socket_action *last = finder->exchange.last;
	struct interval gap = { last->time_ns, until.time_ns };
	if (!finder->exchange.is_answered || last->flags & ACTION_IS_BULK)
		return false;
	return gap.end_ns - gap.start_ns >= STREAM_GAP_NS ||
	       (!pauses.has_called && doings_between(&finder->doings, until.thread, gap).served);
}

static void take_send(struct finder *finder, const struct socket_action *send)
{
	struct exchange *exchange = &finder->exchange;
	if (!exchange->last) {
		take_unasked_send(finder, send);
		return;
	}
	if (!(exchange->last->flags & ACTION_LEFT_FULL)) {
		struct moment until = find_blocking(finder, send);
		struct pauses pauses = add_work(finder, until);
		if (exchange->is_answered &&
		    pauses.for_timer_ns + pauses.for_news_ns + pauses.for_thread_ns >= IDLE_NS) {
			finder->pushes++;
			end_exchange(finder);
			return;
		}
		add_pauses(exchange, pauses);
		finder->overlaps +=
			!exchange->is_answered &&
			path_is_of_earlier_call(&finder->paths, moment_of(exchange->last), until);
		exchange->send_gaps += is_stream_gap(finder, until, pauses);
	}
	exchange->last = send;
	reach(finder, moment_of(send));
}

static void end_open_exchange(struct finder *finder, uint32_t thread)
{
	reach(finder, (struct moment){ finder->trace->end_ns, thread });
	finder->exchange.request.is_open = true;
	finder->exchange.pauses = (struct pauses){ 0 };
	end_exchange(finder);
}

/* An arrival that is followed only by a close is no request. */
static void end_connection(struct finder *finder)
{
	const struct socket *socket = &finder->sockets->by_id.items[finder->socket];
	struct exchange *exchange = &finder->exchange;
	if (socket->is_open_at_end && exchange->last && !exchange->is_answered &&
	    exchange->read_gaps < FEWEST_UPLOAD_GAPS) {
		enum path_end end = path_follow_to_end(&finder->paths, exchange->last);
		finder->long_polls +=
			end == PATH_IS_AT_REST &&
			finder->trace->end_ns - exchange->last->time_ns >= LONG_POLL_FOR_TIMER_NS;
		if (end == PATH_IS_OPEN) {
			end_open_exchange(finder, exchange->last->thread);
			return;
		}
	}
	end_exchange(finder);
	bool awaits_greeting = finder->habits[finder->service].speaks_first &&
			       !finder->doings.first_actions[finder->socket];
	uint64_t since_ns = socket->unread_since_ns ?: awaits_greeting ? socket->connected_ns : 0;
	uint32_t reader = finder->habits[finder->service].last_reader ?: socket->owner;
	if (socket->is_open_at_end && since_ns && since_ns < finder->trace->end_ns && reader) {
		begin_exchange(finder, since_ns, (struct moment){ finder->trace->end_ns, reader });
		end_open_exchange(finder, reader);
	}
}

static void drop_delays_from(delay_vec *delays, size_t request)
{
	while (delays->count && vec_last(delays)->request >= request)
		delays->count--;
}

static void find_exchanges(struct finder *finder, uint32_t socket)
{
	struct sockets *sockets = finder->sockets;
	size_t first_request = sockets->requests.count, first_leg = sockets->legs.count;
	finder->socket = socket;
	finder->previous = NULL;
	finder->service = sockets->by_id.items[socket].service;
	finder->replied_ns = finder->exchanges = finder->pushes = finder->overlaps =
		finder->long_polls = 0;
	for (uint32_t number = finder->doings.first_actions[socket]; number;
	     number = finder->doings.next_actions[number - 1]) {
		const struct socket_action *action = doings_action(&finder->doings, number);
		(action->flags & ACTION_IS_SEND ? take_send : take_read)(finder, action);
		finder->previous = action;
	}
	end_connection(finder);

	struct service *service = &sockets->services.items[finder->service];
	if (finder->pushes < MAX(FEWEST_PUSHES, finder->exchanges / EXCHANGES_PER_PUSH) &&
	    finder->overlaps < MAX(FEWEST_OVERLAPS, finder->exchanges / EXCHANGES_PER_OVERLAP)) {
		service->long_polls += finder->long_polls;
		return;
	}
	service->streams++;
	sockets->requests.count = first_request;
	sockets->legs.count = first_leg;
	drop_delays_from(&finder->timed, first_request);
	drop_delays_from(&finder->suspects, first_request);
}

static int compare_delays(const void *left, const void *right)
{
	const struct delay *a = left, *b = right;
	return COMPARE(a->service, b->service) ?: COMPARE(a->ns, b->ns);
}

/*
 * A proxy that seems to rest has made a call that could not be matched. And a loop also finds its
 * timers due when a client has woken it, so a delay like those that timers ended is one of them.
 */
static bool is_long_poll(const struct finder *finder, const struct delay *suspect)
{
	const struct habits *habits = &finder->habits[suspect->service];
	if (habits->calling_exchanges > habits->exchanges - habits->exchanges / PROXY_MISSES_ONE_IN)
		return false;
	struct delay least = { suspect->service, 0, suspect->ns - suspect->ns / SAME_DELAY_ONE_IN };
	struct delay most = { suspect->service, 0, suspect->ns + suspect->ns / SAME_DELAY_ONE_IN };
	size_t first = vec_count_while(delay, &finder->timed, compare_delays(delay, &least) < 0);
	return suspect->ns >= LONG_POLL_FOR_TIMER_NS || first + 1 >= finder->timed.count ||
	       compare_delays(&finder->timed.items[first + 1], &most) > 0;
}

/*
 * On a service that has long polls, a handler that still waits on a condition is taken for one
 * more.
 */
static bool is_open_long_poll(struct finder *finder, const struct request *request,
			      const struct service *service)
{
	if (!request->is_open || !service->long_polls || !request->leg_count)
		return false;
	const struct leg *last =
		&finder->sockets->legs.items[request->first_leg + request->leg_count - 1];
	const struct span *span =
		thread_span_at(&finder->trace->threads.items[last->thread], last->end_ns - 1);
	return last->phase == PHASE_WORK && span && span_is_sleep(finder->trace, span) &&
	       wait_class_is_handoff(doings_class(&finder->doings, span));
}

static void drop_long_polls(struct finder *finder)
{
	struct sockets *sockets = finder->sockets;
	AUTO_FREE bool *dropped = xcalloc(sockets->requests.count + 1, sizeof(bool));
	vec_sort(&finder->timed, compare_delays);
	vec_foreach (suspect, &finder->suspects) {
		dropped[suspect->request] = is_long_poll(finder, suspect);
		sockets->services.items[suspect->service].long_polls += dropped[suspect->request];
	}
	size_t kept = 0;
	for (size_t i = 0; i < sockets->requests.count; i++) {
		struct request request = sockets->requests.items[i];
		struct service *service =
			&sockets->services.items[sockets->by_id.items[request.socket].service];
		bool is_still_resting = is_open_long_poll(finder, &request, service);
		service->long_polls += is_still_resting;
		if (is_still_resting || dropped[i])
			vec_push(&sockets->long_polls, request);
		else
			sockets->requests.items[kept++] = request;
	}
	sockets->requests.count = kept;
}

static int compare_starts(const void *left, const void *right)
{
	const struct request *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->first_leg, b->first_leg);
}

/* A leg can end while its thread sleeps, as when another thread accepts the connection. */
static void cut_at_ends_of_legs(struct trace *trace)
{
	cut_vec places = { 0 };
	vec_foreach (leg, &trace->sockets.legs) {
		const struct thread *thread = &trace->threads.items[leg->thread];
		const struct span *span =
			leg->ending ? NULL : thread_span_at(thread, leg->end_ns - 1);
		if (span && span_has_waker(trace, span))
			vec_push(&places, (struct cut){ leg->thread, leg->end_ns });
	}
	cuts_make_at(trace, &places, CUT_SLEEPS_WITH_WAKERS);
	vec_deinit(&places);
}

void requests_find(struct trace *trace)
{
	static const char *const for_room[] = { "sk_stream_wait_memory", "sock_alloc_send_pskb",
						NULL };
	struct sockets *sockets = &trace->sockets;
	if (sockets->by_id.count <= 1)
		return;
	socket_wakes_time_sends(trace);
	vec_resize(&sockets->handovers, 1);
	struct finder finder = { trace, sockets, .paths.doings = &finder.doings,
				 .needs_room = { .stacks = &trace->stacks, .patterns = for_room },
				 .habits =
					 xcalloc(sockets->services.count, sizeof(struct habits)) };
	doings_init(&finder.doings, trace);
	socket_wakes_name_polls(&finder.doings);
	/* Connections that were never used come last, as they are judged by those that were. */
	for (int used = 1; used >= 0; used--)
		for (uint32_t id = 1; id < sockets->by_id.count; id++)
			if (sockets->by_id.items[id].service &&
			    !!finder.doings.first_actions[id] == used)
				find_exchanges(&finder, id);
	drop_long_polls(&finder);
	vec_sort(&sockets->requests, compare_starts);

	path_finder_deinit(&finder.paths);
	doings_deinit(&finder.doings);
	stack_test_deinit(&finder.needs_room);
	vec_deinit(&finder.timed);
	vec_deinit(&finder.suspects);
	free(finder.habits);
	cut_at_ends_of_legs(trace);
}
