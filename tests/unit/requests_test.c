/* Requests in recordings told by hand, and in seeded histories with sockets of any kind. */
#include "base/alloc.h"
#include "base/clock.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_text.h"
#include "sources/capture/socket_records.h"
#include "tests/unit/history.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"
#include "trace/requests/narrow.h"
#include "trace/requests/requests.h"

#define BY_SOCKET "|__x64_sys_sendto;sock_def_readable"
#define LISTENER 9

struct server {
	struct story story;
	struct socket_replay *sockets;
	uint32_t loop;
	char *lines;
};

static void server_deinit(struct server *server)
{
	story_deinit(&server->story);
	free(server->lines);
}

/* A socket's number is its tag and its peer's port too. */
static void define(struct server *server, uint32_t number, enum capture_socket_side side)
{
	bool is_call = side == CAPTURE_CONNECTED;
	socket_replay_take(
		server->sockets,
		&(struct capture_record){
			.type = CAPTURE_SOCKET,
			.socket = { number, side, number,
				    side == CAPTURE_LISTENING ? "0.0.0.0" : "10.0.0.1", "10.0.0.7",
				    is_call ? 4000 : 80,
				    .peer_port = side == CAPTURE_LISTENING ? 0 : number } });
}

static void tell(struct server *server, struct capture_socket_event event)
{
	socket_replay_take(server->sockets,
			   &(struct capture_record){ CAPTURE_SOCKET_EVENT, server->story.now_ns,
						     .socket_event = event });
}

static void act(struct server *server, uint32_t socket, enum capture_socket_what what,
		uint32_t flags)
{
	tell(server, (struct capture_socket_event){ socket, what,
						    what == CAPTURE_ARRIVED ? 0 : server->loop, 1,
						    .flags = flags });
}

static void take_request(struct server *server, uint32_t socket)
{
	act(server, socket, CAPTURE_ARRIVED, 0);
	act(server, socket, CAPTURE_READ, 0);
}

/* It has the connections 1 to 3, and has run for a millisecond. */
static struct server server_begin(void)
{
	struct server server = { .story = story_begin() };
	server.loop = story_thread(&server.story, "loop", 0);
	server.sockets = socket_replay_create(server.story.events);
	define(&server, LISTENER, CAPTURE_LISTENING);
	for (uint32_t socket = 1; socket <= 3; socket++)
		define(&server, socket, CAPTURE_ACCEPTED);
	story_pass(&server.story, 1);
	return server;
}

/* The loop rests, and then an interrupt of this kind wakes it. */
static void rest(struct server *server, unsigned ms, const char *by)
{
	story_sleep(&server->story, server->loop, "main" EPOLL);
	story_pass(&server->story, ms);
	story_wake(&server->story, THREAD_IDLE, server->loop, by);
}

/* Returns the request view, in milliseconds. */
static const char *lines_of(struct server *server)
{
	events_seen(server->story.events, server->story.now_ns, THREAD_IDLE);
	socket_replay_finish(server->sockets);
	story_causes(&server->story, (struct explain_options){ 0 });
	struct chains *chains =
		chains_build(server->story.trace,
			     &(struct chain_options){ .view = VIEW_REQUEST, .brief = true });
	server->lines = history_text(chains, NS_PER_MS);
	chains_destroy(chains);
	return server->lines;
}

static const struct service_findings *findings_of(const struct server *server)
{
	REQUIRE(server->story.explanation->requests.services.count == 1);
	return server->story.explanation->requests.services.items;
}

TEST(a_read_that_is_older_than_the_recording_counts_whether_or_not_it_is_reported)
{
	for (int is_reported = 0; is_reported < 2; is_reported++) {
		CLEANUP(server_deinit) struct server server = { .story = story_begin() };
		server.loop = story_thread(&server.story, "loop", 0);
		server.sockets = socket_replay_create(server.story.events);
		define(&server, LISTENER, CAPTURE_LISTENING);
		story_on(&server.story,
			 SOCKET_TO("10.0.0.7", .protocol = SOCKET_TCP, .side = SOCKET_ACCEPTED,
				   .port = 1),
			 0);
		story_sleep(&server.story, server.loop, "main" RECV);
		story_pass(&server.story, 50);
		define(&server, 1, CAPTURE_ACCEPTED);
		act(&server, 1, CAPTURE_ARRIVED, 0);
		story_wake(&server.story, THREAD_IDLE, server.loop, BY_SOCKET);
		if (is_reported)
			act(&server, 1, CAPTURE_READ, 0);
		story_pass(&server.story, 7);
		act(&server, 1, CAPTURE_SENT, 0);
		EXPECT_TEXT(lines_of(&server), "loop;[running] 7\n");
		EXPECT_NUMBER(findings_of(&server)->bands[BAND_ALL].count, 1);
	}
}

TEST(a_connection_is_in_the_accept_queue_for_as_long_as_that_queue_is_seen_to_hold_it)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	take_request(&server, 1);
	tell(&server,
	     (struct capture_socket_event){ LISTENER, CAPTURE_CONNECTION, .count = 1, .tag = 4 });
	define(&server, 4, CAPTURE_ACCEPTED);
	act(&server, 4, CAPTURE_ARRIVED, 0);
	story_nap(&server.story, server.loop, "cook" NAP, 30);
	act(&server, 1, CAPTURE_SENT, 0);
	tell(&server, (struct capture_socket_event){ LISTENER, CAPTURE_QUEUE, .count = 1 });
	story_pass(&server.story, 5);
	act(&server, 4, CAPTURE_READ, 0);
	story_pass(&server.story, 2);
	act(&server, 4, CAPTURE_SENT, 0);
	EXPECT_TEXT(lines_of(&server),
		    "loop;[queued];[running] 5\n"
		    "loop;[queued];cook;__x64_sys_clock_nanosleep;--;[irq:timer] 30\n"
		    "loop;[running] 2\n"
		    "loop;cook;__x64_sys_clock_nanosleep;--;[irq:timer] 30\n");
	const struct band *all = &findings_of(&server)->bands[BAND_ALL];
	EXPECT_NUMBER(all->phase_ns[PHASE_UNACCEPTED], 30 * NS_PER_MS);
	EXPECT_NUMBER(all->phase_ns[PHASE_UNREAD], 5 * NS_PER_MS);
	CU_ASSERT(strstr(story_text(&server.story), "2 requests on 0.0.0.0:80 took") != NULL);
}

TEST(a_connection_is_in_the_accept_queue_though_its_socket_was_told_of_first)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	take_request(&server, 1);
	define(&server, 4, CAPTURE_ACCEPTED);
	tell(&server,
	     (struct capture_socket_event){ LISTENER, CAPTURE_CONNECTION, .count = 1, .tag = 4 });
	act(&server, 4, CAPTURE_ARRIVED, 0);
	story_nap(&server.story, server.loop, "cook" NAP, 30);
	act(&server, 1, CAPTURE_SENT, 0);
	tell(&server, (struct capture_socket_event){ LISTENER, CAPTURE_QUEUE, .count = 1 });
	act(&server, 4, CAPTURE_READ, 0);
	act(&server, 4, CAPTURE_SENT, 0);
	lines_of(&server);
	EXPECT_NUMBER(findings_of(&server)->bands[BAND_ALL].phase_ns[PHASE_UNACCEPTED],
		      30 * NS_PER_MS);
}

TEST(the_time_of_an_upload_and_of_a_download_is_the_clients)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	take_request(&server, 1);
	rest(&server, 700, BY_SOCKET);
	take_request(&server, 1);
	story_pass(&server.story, 3);
	act(&server, 1, CAPTURE_SENT, CAPTURE_FULL);
	rest(&server, 900, BY_SOCKET);
	act(&server, 1, CAPTURE_SENT, 0);
	EXPECT_TEXT(lines_of(&server), "loop;[running] 3\n");
	EXPECT_NUMBER(findings_of(&server)->client_ns, 1600 * NS_PER_MS);
}

TEST(a_batch_is_one_request_and_neither_a_late_send_nor_a_last_word_adds_to_it)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	act(&server, 1, CAPTURE_ARRIVED, 0);
	for (int i = 0; i < 3; i++) {
		act(&server, 1, CAPTURE_READ, i < 2 ? CAPTURE_MORE_TO_READ : 0);
		story_pass(&server.story, 2);
		act(&server, 1, CAPTURE_SENT, 0);
	}
	rest(&server, 60, BY_TIMER);
	act(&server, 1, CAPTURE_SENT, 0);
	take_request(&server, 1);
	story_pass(&server.story, 200);
	EXPECT_TEXT(lines_of(&server), "loop;[running] 6\n");
	EXPECT_NUMBER(findings_of(&server)->bands[BAND_ALL].count, 1);
	EXPECT_NUMBER(findings_of(&server)->open_count, 0);
}

TEST(a_loop_that_serves_others_meanwhile_leads_to_the_worker_that_had_the_request)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	struct story *story = &server.story;
	uint32_t worker = story_thread(story, "worker", server.loop);
	story_sleep(story, worker, "take_job;pthread_cond_wait" FUTEX);
	take_request(&server, 1);
	story_pass(story, 1);
	story_wake(story, server.loop, worker, BY_UNLOCK);
	rest(&server, 20, BY_SOCKET);
	take_request(&server, 2);
	act(&server, 2, CAPTURE_SENT, 0);
	story_sleep(story, server.loop, "main" EPOLL);
	story_pass(story, 30);
	story_wake(story, worker, server.loop, BY_WRITE);
	story_pass(story, 2);
	act(&server, 1, CAPTURE_SENT, 0);
	EXPECT_TEXT(lines_of(&server),
		    "loop;[running] 3\n"
		    "loop;main;__x64_sys_epoll_wait;ep_poll;--;worker;--;[running] 50\n");
}

TEST(a_call_to_another_machine_is_told_by_its_address_and_is_not_idle)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	define(&server, 5432, CAPTURE_CONNECTED);
	take_request(&server, 1);
	story_pass(&server.story, 1);
	act(&server, 5432, CAPTURE_SENT, 0);
	rest(&server, 400, BY_TIMER);
	rest(&server, 400, "|asm_common_interrupt;net_rx_action");
	act(&server, 5432, CAPTURE_ARRIVED, 0);
	story_pass(&server.story, 1);
	act(&server, 5432, CAPTURE_READ, 0);
	story_pass(&server.story, 1);
	act(&server, 1, CAPTURE_SENT, 0);
	EXPECT_TEXT(lines_of(&server), "loop;[running] 3\n"
				       "loop;main;__x64_sys_epoll_wait;ep_poll;--;[irq:net] 800\n");
	CU_ASSERT(strstr(story_text(&server.story),
			 "loop (pid 1) was waiting for 10.0.0.7:5432 to answer") != NULL);
	EXPECT_NUMBER(server.story.explanation->idle_ns, 0);
}

TEST(a_request_that_lies_aside_is_a_long_poll_unless_a_short_timer_ends_that)
{
	const struct {
		unsigned ms;
		bool by_client, counts;
	} cases[] = { { 99, true, true },
		      { 100, true, false },
		      { 499, false, true },
		      { 500, false, false } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(server_deinit) struct server server = server_begin();
		take_request(&server, 1);
		rest(&server, cases[i].ms, cases[i].by_client ? BY_SOCKET : BY_TIMER);
		if (cases[i].by_client)
			take_request(&server, 2);
		story_pass(&server.story, 1);
		act(&server, 1, CAPTURE_SENT, 0);
		lines_of(&server);
		EXPECT_NUMBER(findings_of(&server)->bands[BAND_ALL].ns,
			      cases[i].counts * (cases[i].ms + 1) * NS_PER_MS);
		EXPECT_NUMBER(findings_of(&server)->service->long_polls, !cases[i].counts);
	}
}

TEST(a_long_poll_is_one_however_late_the_kernel_wakes_the_loop_for_its_news)
{
	CLEANUP(server_deinit) struct server server = server_begin();
	uint32_t client = story_thread(&server.story, "client", 0);
	take_request(&server, 1);
	story_sleep(&server.story, server.loop, "main" EPOLL);
	story_nap(&server.story, client, "main" NAP, 300);
	act(&server, 2, CAPTURE_ARRIVED, 0);
	story_pass(&server.story, 3);
	story_wake(&server.story, client, server.loop,
		   "|tcp_sendmsg;tcp_data_queue;sock_def_readable");
	act(&server, 2, CAPTURE_READ, 0);
	story_pass(&server.story, 1);
	act(&server, 1, CAPTURE_SENT, 0);
	lines_of(&server);
	EXPECT_NUMBER(findings_of(&server)->bands[BAND_ALL].count, 0);
	EXPECT_NUMBER(findings_of(&server)->service->long_polls, 1);
}

/* Gives a history two services, a call, and actions by any threads at any times. */
static void invent_sockets(struct trace *trace, uint64_t *seed)
{
	struct sockets *sockets = &trace->sockets;
	vec_resize(&sockets->services, 3);
	vec_resize(&sockets->by_id, 1);
	for (uint32_t id = 1; id <= 6; id++) {
		vec_push(&trace->objects,
			 (struct trace_object){
				 OBJECT_SOCKET, "10.0.0.7",
				 .socket = { .protocol = SOCKET_TCP,
					     .side = id % 3 ? SOCKET_ACCEPTED : SOCKET_CONNECTED,
					     .port = id } });
		uint32_t object = sockets->services.items[id % 3].object = trace->objects.count - 1;
		vec_push(&sockets->by_id,
			 (struct socket){
				 object, id % 3, .is_open_at_end = id > 3,
				 .unaccepted_ns =
					 trace->start_ns +
					 test_random(seed, trace->end_ns - trace->start_ns + 1) });
	}
	uint64_t last_ns[7] = { 0 };
	bool is_asked[7] = { 0 };
	for (uint64_t now_ns = trace->start_ns + 1; now_ns < trace->end_ns;
	     now_ns += test_random(seed, 3 * HISTORY_TICK_NS)) {
		uint32_t id = 1 + test_random(seed, 6);
		struct socket_action action = { now_ns, .socket = id,
						.thread = 1 + test_random(seed,
									  trace->threads.count - 1),
						.sender = test_random(seed, trace->threads.count) };
		uint64_t since_ns = last_ns[id] ?: trace->start_ns;
		if (is_asked[id] && test_random(seed, 8))
			action.flags =
				ACTION_IS_SEND | (test_random(seed, 8) ? 0 : ACTION_LEFT_FULL);
		else
			action.arrived_ns = since_ns + test_random(seed, now_ns - since_ns + 1);
		is_asked[id] = !(action.flags & ACTION_IS_SEND);
		last_ns[id] = now_ns;
		vec_push(&sockets->actions, action);
	}
	requests_find(trace);
}

/* Follows the wakers from each leg at every moment, as the sweep does not. */
static void sum_by_end(const struct trace *trace, const struct leg *leg, uint64_t *sums)
{
	for (uint64_t now_ns = leg->start_ns, until_ns; now_ns < leg->end_ns; now_ns = until_ns) {
		enum chain_end end =
			leg->ending ? trace->kinds.items[leg->ending].end : CHAIN_END_NONE;
		until_ns = leg->end_ns;
		for (uint32_t id = leg->thread; end == CHAIN_END_NONE;) {
			const struct thread *thread = &trace->threads.items[id];
			const struct span *span = thread_span_at(thread, now_ns);
			end = span ? span_kind(trace, span)->end : CHAIN_END_UNTRACED;
			id = span ? span->other : 0;
			if (span && span_end_ns(thread, span) < until_ns)
				until_ns = span_end_ns(thread, span);
		}
		sums[end] += until_ns - now_ns;
	}
}

static void expect_lines_as_legs(const struct trace *trace, struct chain_options options)
{
	uint64_t expected[CHAIN_END_COUNT] = { 0 }, actual[CHAIN_END_COUNT] = { 0 };
	vec_foreach (request, &trace->sockets.requests)
		for (uint32_t i = 0; i < request->leg_count; i++)
			sum_by_end(trace, &trace->sockets.legs.items[request->first_leg + i],
				   expected);
	options.view = VIEW_REQUEST;
	struct chains *chains = chains_build(trace, &options);
	vec_foreach (line, &chains->lines) {
		const struct link *link = &chains->links.items[line->link];
		while (link->next)
			link = &chains->links.items[link->next];
		actual[link->end] += line->ns;
	}
	chains_destroy(chains);
	for (enum chain_end end = 0; end < CHAIN_END_COUNT; end++)
		EXPECT_NUMBER(actual[end], expected[end]);
}

static void expect_bands_add_up(const struct trace *trace)
{
	struct explanation *explanation = explain_trace(trace, &(struct explain_options){ 0 });
	vec_foreach (found, &explanation->requests.services)
		for (const struct band *band = found->bands; band < found->bands + BAND_COUNT;
		     band++)
			EXPECT_NUMBER(band->explanation ? band->explanation->causes.total_ns : 0,
				      band->ns);
	CLEANUP(buf_deinit) struct buf screen = { 0 };
	explanation_text_add(&screen, explanation, false);
	explanation_destroy(explanation);
}

static void expect_narrowed(struct trace *trace, uint64_t least_ns)
{
	interval_vec *times = narrow_find_times(trace, least_ns);
	uint64_t expected_ns = 0;
	for (uint32_t id = 1; id < trace->threads.count; id++) {
		vec_foreach (time, &times[id]) {
			struct filter filter = { .from_ns = time->start_ns - trace->start_ns,
						 .to_ns = time->end_ns - trace->start_ns,
						 .has_to = true };
			AUTO_FREE char *tid = xasprintf("%u", trace->threads.items[id].tid);
			vec_push(&filter.threads, tid);
			struct chains *chains =
				chains_build(trace, &(struct chain_options){ .view = VIEW_WALL,
									     .filter = &filter });
			expected_ns += chains->total_ns;
			chains_destroy(chains);
			filter_deinit(&filter);
		}
	}
	narrow_free_times(trace, times);
	narrow_to_requests(trace, least_ns);
	struct chains *chains = chains_build(trace, &(struct chain_options){ .view = VIEW_WALL });
	EXPECT_NUMBER(chains->total_ns, expected_ns);
	chains_destroy(chains);
}

TEST(the_parts_of_requests_add_up_in_any_history)
{
	size_t requests = 0, handovers = 0;
	for (uint64_t round = 0; round < 120; round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history = { .origin = EVENTS_CAPTURE };
		history_invent(&history, &seed, 2 + round % 12, 300, round % 3 * 5);
		struct trace *trace = history_trace(&history);
		invent_sockets(trace, &seed);
		requests += trace->sockets.requests.count;
		handovers += trace->sockets.handovers.count > 1;
		expect_lines_as_legs(trace,
				     (struct chain_options){ .keep_repeats = round % 2,
							     .tid = round % 5 == 0,
							     .budget_bytes = round % 4 ? 0 : 300,
							     .table_limit = round % 3 * 20 });
		expect_bands_add_up(trace);
		expect_narrowed(trace, 1 + round % 4 * HISTORY_TICK_NS);
		trace_destroy(trace);
	}
	CU_ASSERT(requests > 1000 && handovers > 10);
}
