/* The idle rule sets aside those who wait for work, and never those who wait for an answer. */
#include "explain/rules/idle.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/rules/idle_line.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"

#define CAUSES(story) story_causes(story, (struct explain_options){ 0 })
#define COND "pthread_cond_wait" FUTEX

/* The client thinks for 30 ms, and the server then takes 10 ms over its request. */
static void converse(struct story *story, uint32_t client, uint32_t server, const char *wait,
		     bool with_sockets)
{
	for (int i = 0; i < 2; i++) {
		if (with_sockets)
			story_on(story,
				 SOCKET_TO("127.0.0.1", .protocol = SOCKET_TCP,
					   .side = SOCKET_ACCEPTED, .port = 40000),
				 0);
		story_sleep(story, server, wait);
		story_pass(story, 30);
		story_wake(story, client, server,
			   i || with_sockets ? BY_WRITE : "|__sys_connect;tcp_child_process");
		if (with_sockets)
			story_on(story,
				 SOCKET_TO("127.0.0.1", .protocol = SOCKET_TCP,
					   .side = SOCKET_CONNECTED, .port = 80),
				 0);
		story_sleep(story, client, wait);
		story_nap(story, server, "look_up" NAP, 10);
		story_wake(story, server, client, BY_WRITE);
	}
}

TEST(a_client_counts_and_its_server_is_idle_in_the_same_stack)
{
	for (int with_sockets = 0; with_sockets < 2; with_sockets++) {
		CLEANUP(story_deinit) struct story story = story_begin();
		uint32_t client = story_thread(&story, "node", 0);
		uint32_t server = story_thread(&story, "node", 0);
		converse(&story, client, server, with_sockets ? "io" RECV : "io" EPOLL,
			 with_sockets);
		EXPECT_TEXT(CAUSES(&story), "timer node 40");
		EXPECT_NUMBER(story.explanation->idle_ns, 60 * NS_PER_MS);
		EXPECT_TEXT(story_causes(&story, (struct explain_options){ .keep_idle = true }),
			    "cpu node 60, timer node 40");
	}
}

TEST(a_client_that_gets_no_answer_counts)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t client = story_thread(&story, "client", 0),
		 server = story_thread(&story, "server", 0);
	story_on(&story,
		 SOCKET_TO("/run/db.sock", .protocol = SOCKET_UNIX, .side = SOCKET_CONNECTED), 0);
	story_sleep(&story, client, "ask" RECV);
	story_sleep(&story, server, "serve|__x64_sys_accept4;inet_csk_accept");
	story_pass(&story, 100);
	EXPECT_TEXT(CAUSES(&story), "unknown client 100");
	EXPECT_CONTAINS(story_text(&story), "on unix /run/db.sock");
}

/* Three threads wait on a condition, and a fourth wakes one of them every 10 ms. */
static void wake_in_turn(struct story *story, bool one_condition)
{
	uint32_t process = story_thread(story, "main", 0), threads[3];
	uint32_t waker = story_thread(story, "one", process);
	story_sleep(story, process, "pthread_join" FUTEX);
	for (int i = 0; i < 3; i++)
		threads[i] = story_thread(story, "many", process);
	for (int i = 0; i < 6; i++) {
		if (i >= 3) {
			story_nap(story, waker, "step" NAP, 10);
			story_wake(story, waker, threads[i % 3], BY_UNLOCK);
		}
		story_on(story, FUTEX_AT(0x10 + (one_condition ? 0 : i % 3)), 0);
		story_sleep(story, threads[i % 3], "next;" COND);
	}
}

TEST(a_pool_on_one_condition_is_idle)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	wake_in_turn(&story, true);
	EXPECT_TEXT(CAUSES(&story), "");
	EXPECT_NUMBER(story.explanation->idle_ns, 150 * NS_PER_MS);
	EXPECT_CONTAINS(story_text(&story), "If the program hangs");
}

TEST(callers_that_each_wait_for_their_own_result_count)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	wake_in_turn(&story, false);
	EXPECT_TEXT(CAUSES(&story), "timer one 90, unknown many 30");
}

TEST(threads_that_take_turns_on_a_semaphore_count)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t process = story_thread(&story, "main", 0);
	uint32_t pair[] = { story_thread(&story, "worker", process),
			    story_thread(&story, "worker", process) };
	for (int i = 0; i < 4; i++) {
		story_sleep(&story, pair[i % 2], "acquire;sem_wait" FUTEX);
		story_pass(&story, 10);
		story_wake(&story, pair[!(i % 2)], pair[i % 2], BY_UNLOCK);
	}
	EXPECT_TEXT(CAUSES(&story), "cpu worker 40");
}

TEST(background_processes_are_idle_whoever_wakes_them)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t backend = story_thread(&story, "postgres", 0);
	uint32_t writer = story_thread(&story, "postgres", 0),
		 ticker = story_thread(&story, "tick", 0);
	story_sleep(&story, writer, "PostmasterMain;WalWriterMain;WaitLatch;epoll_wait" EPOLL);
	story_nap(&story, ticker, "tick" NAP, 50);
	story_wake(&story, backend, writer, "|__x64_sys_kill");
	story_sleep(&story, backend, "PostgresMain;secure_read;WaitEventSetWait" EPOLL);
	story_pass(&story, 5);
	story_wake(&story, writer, backend, BY_WRITE);
	EXPECT_TEXT(CAUSES(&story), "");
	EXPECT_NUMBER(story.explanation->idle_ns, 105 * NS_PER_MS);
}

TEST(being_killed_does_not_make_a_wait_count)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t parked = story_thread(&story, "app", 0), killer = story_thread(&story, "kill", 0);
	story_sleep(&story, parked, "main" FUTEX);
	story_pass(&story, 50);
	story_wake(&story, killer, parked, "|__x64_sys_kill;complete_signal");
	EXPECT_TEXT(CAUSES(&story), "");
}

TEST(a_lone_sleeper_is_not_idle)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	story_nap(&story, story_thread(&story, "sleep", 0), NAP, 50);
	EXPECT_TEXT(CAUSES(&story), "timer sleep 50");
}

static bool is_idle_line(const char *line)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	profile_add_text(&profile, line, strlen(line), 1);
	CLEANUP(folded_parts_deinit) struct folded_parts parts;
	folded_parts_init(&parts, &profile);
	return idle_has_line(&parts, profile_line(&profile, 0));
}

TEST(a_holders_nap_counts_even_if_it_spans_the_whole_recording)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t holder = story_thread(&story, "holder", 0);
	uint32_t waiter = story_thread(&story, "waiter", holder);
	story_sleep(&story, holder, "main;linger" NAP);
	story_on(&story, MUTEX_AT(0x40), holder);
	story_sleep(&story, waiter, "main;pthread_mutex_lock" FUTEX);
	story_pass(&story, 900);
	EXPECT_TEXT(CAUSES(&story), "timer holder 1800");
	EXPECT_NUMBER(story.explanation->idle_ns, 0);
}

TEST(folded_lines_are_judged_by_their_first_stack)
{
	CU_ASSERT(is_idle_line("web;main;accept;__x64_sys_accept4;schedule"));
	CU_ASSERT(is_idle_line("pool;take;__x64_sys_futex;[never woken]"));
	CU_ASSERT(is_idle_line("loop;__x64_sys_epoll_wait;--;hrtimer_wakeup;[irq:timer]"));
	CU_ASSERT_FALSE(is_idle_line("web;main;accept;__x64_sys_accept4;[runnable]"));
	CU_ASSERT_FALSE(is_idle_line("sampled;main;accept;__x64_sys_accept4;alloc_fd"));
	CU_ASSERT_FALSE(is_idle_line("left;pthread_mutex_lock;__x64_sys_futex;[never woken]"));
	CU_ASSERT_FALSE(is_idle_line("a;__x64_sys_futex;--;b;--;__x64_sys_futex;--;[irq:timer]"));
	CU_ASSERT_FALSE(is_idle_line("--"));
}

TEST(names_change_no_verdict)
{
	static const char *const names[] = { "london", "liverpool", "idle_worker" };
	for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
		CLEANUP(story_deinit) struct story story = story_begin();
		bool is_own_thread = i % 2;
		uint32_t writer = story_thread(&story, "writer", 0);
		uint32_t reader = story_thread(&story, names[i / 2], is_own_thread ? writer : 0);
		for (int round = 0; round < 3; round++) {
			story_sleep(&story, reader, "take|__x64_sys_read;pipe_read");
			story_pass(&story, 10);
			story_wake(&story, writer, reader, BY_WRITE);
		}
		EXPECT_TEXT(CAUSES(&story), is_own_thread ? "" : "cpu writer 30");
	}
}
