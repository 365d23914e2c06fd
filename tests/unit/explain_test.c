/* What explain finds: figures, words, critical paths and deadlocks. */
#include "base/alloc.h"
#include "base/clock.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_json.h"
#include "explain/render/explanation_text.h"
#include "explain/render/screen.h"
#include "tests/unit/history.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"

#define CAUSES(story) story_causes(story, (struct explain_options){ 0 })
#define LOCK "pthread_mutex_lock" FUTEX
#define ROW_LOCK "ExecUpdate;heap_update;XactLockTableWait;ProcSleep;WaitLatch" EPOLL
#define COMMIT "Commit;XLogFlush;issue_xlog_fsync;fdatasync|__x64_sys_fdatasync"
#define WAIT4 "wait|__x64_sys_wait4;do_wait"

static uint32_t story_command(struct story *story, const char *name)
{
	uint32_t thread = story_thread(story, name, 0);
	return events_trace(story->events)->command_thread = thread;
}

static void story_exit(struct story *story, uint32_t child, uint32_t parent)
{
	story_wake(story, child, parent, BY_EXIT);
	story_stop(story, child, 'X', "");
}

TEST(an_exec_divides_a_stay_on_a_cpu_between_its_programs)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t thread = story_command(&story, "packer");
	struct processes *processes = &events_trace(story.events)->processes;
	const char *const programs[] = { "launcher", "packer" };
	for (uint32_t i = 0; i < 2; i++) {
		vec_push(&processes->by_id,
			 (struct process){ .pid = thread,
					   .program = events_text(story.events, programs[i]) });
		events_seen(story.events, story.now_ns, thread);
		events_set_process(story.events, thread, i + 1);
		story_pass(&story, i ? 90 : 10);
	}
	story_stop(&story, thread, 'X', "");
	EXPECT_TEXT(story_causes(&story, (struct explain_options){ 0 }),
		    "cpu packer 90, cpu packer 10");
	EXPECT_TEXT(story.explanation->causes.ranked.items[0]->program, "packer");
}

TEST(a_queue_has_its_length_its_percentiles_and_its_leverage)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t backends[4];
	for (int i = 0; i < 4; i++) {
		backends[i] = story_thread(&story, "postgres", 0);
		if (i)
			story_sleep(&story, backends[i], ROW_LOCK);
	}
	for (int i = 0; i < 3; i++) {
		story_on(&story, FILE_AT("/db/wal"), 0);
		story_stop(&story, backends[i], 'D', COMMIT ";io_schedule");
		story_pass(&story, 10);
		story_wake(&story, THREAD_IDLE, backends[i], BY_DISK);
		story_wake(&story, backends[i], backends[i + 1], "|__x64_sys_kill");
	}
	EXPECT_TEXT(CAUSES(&story), "disk postgres 90");
	const char *text = story_text(&story);
	EXPECT_CONTAINS(
		text,
		"postgres (pids 2, 3, 4) waited for a row lock, held by postgres (pids 1, 2, 3), which was "
		"waiting for the disk in fdatasync under XLogFlush, on /db/wal (67% of all waiting)");
	EXPECT_CONTAINS(text, "60.0 ms 67% 3 20.0 ms 30.0 ms 30.0 ms a row lock: postgres");
	EXPECT_CONTAINS(text, "queue of 2.0 threads on average, 3 at most");
	EXPECT_CONTAINS(text, "30.0 ms of this cost others 60.0 ms; on /db/wal");
}

TEST(a_kernel_thread_is_told_as_part_of_the_call_that_it_served)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t app = story_command(&story, "app"), journal = story_thread(&story, "jbd2", 0);
	events_set_role(story.events, journal, ROLE_FOLLOWED);
	story_stop(&story, app, 'D', COMMIT ";jbd2_log_wait_commit");
	story_stop(&story, journal, 'D', "|kthread;kjournald2;io_schedule");
	story_pass(&story, 10);
	story_wake(&story, THREAD_IDLE, journal, BY_DISK);
	story_wake(&story, journal, app, "|kthread;kjournald2");
	for (int waits = 0; waits < 2; waits++) {
		EXPECT_TEXT(story_causes(&story, (struct explain_options){ .waits = waits }),
			    "disk jbd2 10");
		EXPECT_CONTAINS(story_text(&story),
				"app (pid 1) was waiting for the disk in fdatasync "
				"under XLogFlush, through jbd2");
	}
}

TEST(a_wait_for_a_cpu_names_who_had_it)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t app = story_command(&story, "app"), hog = story_thread(&story, "hog", 0);
	story_stop(&story, app, 'R', "");
	story_pass(&story, 90);
	story_resume(&story, app, hog);
	story_pass(&story, 10);
	EXPECT_TEXT(CAUSES(&story), "runqueue app 90, cpu app 10");
	EXPECT_CONTAINS(story_text(&story),
			"waiting for a CPU that hog (pid 2) had (90% of the command's 100");
}

TEST(samples_divide_one_cause_and_do_not_split_it)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t app = story_command(&story, "app");
	static const char *const stacks[] = { "main;parse", "main;sum", "main;sum" };
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		story_pass(&story, 10);
		events_sample(story.events, story.now_ns, app,
			      history_stack(story.events, stacks[i]));
	}
	story_pass(&story, 10);
	EXPECT_TEXT(CAUSES(&story), "cpu app 40");
	EXPECT_CONTAINS(story_text(&story), "in sum 75%, parse 25%");
}

static void run_two_children(struct story *story, unsigned later_by_ms)
{
	uint32_t shell = story_command(story, "sh");
	uint32_t first = story_thread(story, "first", 0), second = story_thread(story, "second", 0);
	story_sleep(story, shell, WAIT4);
	story_pass(story, 60);
	story_exit(story, first, shell);
	story_sleep(story, shell, WAIT4);
	story_pass(story, later_by_ms);
	story_exit(story, second, shell);
}

TEST(the_path_follows_the_child_that_ends_last)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	run_two_children(&story, 15);
	EXPECT_TEXT(CAUSES(&story), "cpu second 75");
}

TEST(the_path_does_not_follow_a_child_that_was_just_told_to_stop)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	run_two_children(&story, 14);
	EXPECT_TEXT(CAUSES(&story), "cpu first 60, cpu second 14");
}

TEST(a_parents_work_is_on_the_path_unless_its_child_takes_much_longer)
{
	for (int long_child = 0; long_child < 2; long_child++) {
		CLEANUP(story_deinit) struct story story = story_begin();
		uint32_t parent = story_command(&story, "parent");
		uint32_t child = story_thread(&story, "child", 0);
		story_pass(&story, 30);
		story_sleep(&story, parent, WAIT4);
		story_pass(&story, long_child ? 70 : 5);
		story_exit(&story, child, parent);
		EXPECT_TEXT(CAUSES(&story),
			    long_child ? "cpu child 100" : "cpu parent 30, cpu child 5");
	}
}

/* The reader works 7 ms of each 10 that the writer, which never stops, needs for a block. */
static void read_blocks(struct story *story, const char *wait)
{
	uint32_t reader = story_command(story, "reader"), writer = story_thread(story, "writer", 0);
	for (int i = 0; i < 10; i++) {
		story_pass(story, i ? 7 : 0);
		story_sleep(story, reader, wait);
		story_pass(story, i ? 3 : 10);
		story_wake(story, writer, reader, BY_WRITE);
	}
}

TEST(the_path_stays_with_the_slowest_stage_of_a_pipeline)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	read_blocks(&story, "|__x64_sys_read;pipe_read");
	EXPECT_TEXT(CAUSES(&story), "cpu writer 100");
}

TEST(work_between_two_requests_to_a_busy_server_is_on_the_path)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	read_blocks(&story, RECV);
	EXPECT_TEXT(CAUSES(&story), "cpu reader 63, cpu writer 37");
}

TEST(a_command_that_serves_has_its_waits_ranked)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t server = story_command(&story, "server");
	story_nap(&story, server, "loop" EPOLL, 90);
	story_stop(&story, server, 'D', COMMIT ";io_schedule");
	story_pass(&story, 10);
	story_wake(&story, THREAD_IDLE, server, BY_DISK);
	EXPECT_TEXT(CAUSES(&story), "disk server 10");
}

static void lock_mutex(struct story *story, uint32_t thread, uint64_t mutex, uint32_t owner)
{
	story_on(story, MUTEX_AT(mutex), owner);
	story_sleep(story, thread, "transfer;" LOCK);
}

TEST(a_cycle_of_mutexes_is_a_deadlock_even_if_a_signal_ends_it)
{
	for (int killed = 0; killed < 2; killed++) {
		CLEANUP(story_deinit) struct story story = story_begin();
		uint32_t a = story_command(&story, "a"), b = story_thread(&story, "b", a);
		uint32_t c = story_thread(&story, "c", a), killer = story_thread(&story, "kill", 0);
		lock_mutex(&story, a, 0xb, b);
		story_pass(&story, 1);
		lock_mutex(&story, b, 0xc, c);
		story_pass(&story, 1);
		lock_mutex(&story, c, 0xa, a);
		story_pass(&story, 50);
		for (uint32_t thread = a; killed && thread <= c; thread++)
			story_wake(&story, killer, thread, "|__x64_sys_kill;complete_signal");
		EXPECT_TEXT(CAUSES(&story), "unknown a 52, unknown b 51, unknown c 50");
		EXPECT_CONTAINS(story_text(&story), "Deadlock: 3 threads");
		EXPECT_CONTAINS(story_text(&story),
				"c (3) waits in transfer for mutex 0xa, held by a (1)");
	}
}

TEST(a_deadlock_beside_busy_threads_is_what_to_look_closer_at)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t stuck = story_thread(&story, "stuck", 0);
	for (int i = 0; i < 3; i++)
		story_thread(&story, "busy", stuck);
	lock_mutex(&story, stuck, 0x1, stuck);
	story_pass(&story, 50);
	CAUSES(&story);
	EXPECT_CONTAINS(story_text(&story),
			"Deadlock: a thread waits for a mutex that it holds itself");
	EXPECT_CONTAINS(story_text(&story), "Closer: wakechain report story -o closer.html");
}

TEST(a_thread_that_is_named_like_an_interrupt_stays_a_thread)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t client = story_thread(&story, "client", 0);
	uint32_t server = story_thread(&story, "[irq:block]", 0);
	story_sleep(&story, client, LOCK);
	story_pass(&story, 10);
	story_wake(&story, server, client, BY_UNLOCK);
	EXPECT_TEXT(CAUSES(&story), "cpu [irq:block] 10");
	EXPECT_CONTAINS(story_text(&story), "woken by [irq:block] 100%");
}

TEST(an_address_is_one_object_whether_or_not_it_read_as_a_mutex)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t waiter = story_thread(&story, "waiter", 0),
		 holder = story_thread(&story, "holder", waiter);
	for (int i = 0; i < 2; i++) {
		story_on(&story, i ? FUTEX_AT(0x40) : MUTEX_AT(0x40), 0);
		story_sleep(&story, waiter, LOCK);
		story_pass(&story, 10);
		story_wake(&story, holder, waiter, BY_UNLOCK);
	}
	CAUSES(&story);
	EXPECT_CONTAINS(story_text(&story), "on 0x40; woken by holder");
}

TEST(a_cause_keeps_a_stack_that_has_one_name_in_user_code_and_in_the_kernel)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t first = story_thread(&story, "first", 0),
		 second = story_thread(&story, "second", 0);
	story_sleep(&story, second, "pay;pthread_mutex_lock;futex_wait" FUTEX);
	story_sleep(&story, first, "ship;" LOCK);
	story_pass(&story, 10);
	CAUSES(&story);
	EXPECT_CONTAINS(
		story_text(&story),
		"first (pid 1): stuck waiting for a mutex in pthread_mutex_lock under ship");
	EXPECT_CONTAINS(
		story_text(&story),
		"second (pid 2): stuck waiting for a mutex in pthread_mutex_lock under pay");
}

TEST(an_owner_that_has_unlocked_since_makes_no_deadlock)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t a = story_thread(&story, "a", 0), b = story_thread(&story, "b", a);
	uint32_t c = story_thread(&story, "c", a);
	lock_mutex(&story, c, 0x1, b);
	lock_mutex(&story, a, 0x1, b);
	story_pass(&story, 1);
	story_wake(&story, b, c, BY_UNLOCK);
	lock_mutex(&story, b, 0x2, a);
	story_pass(&story, 50);
	CAUSES(&story);
	EXPECT_NUMBER(story.explanation->deadlocks.count, 0);
}

TEST(a_mutex_that_is_never_unlocked_has_its_holder_named)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t holder = story_thread(&story, "holder", 0);
	lock_mutex(&story, story_thread(&story, "victim", holder), 0x1, holder);
	story_sleep(&story, holder, "back_off" NAP);
	story_pass(&story, 50);
	CAUSES(&story);
	EXPECT_CONTAINS(
		story_text(&story),
		"held by holder (pid 1), which was sleeping in clock_nanosleep under back_off");
}

static void expect_adds_up(const struct explanation *explanation, uint64_t total_ns)
{
	uint64_t sum_ns = 0, previous_ns = UINT64_MAX;
	vec_foreach (cause, &explanation->causes.ranked) {
		CU_ASSERT((*cause)->ns <= previous_ns);
		sum_ns += previous_ns = (*cause)->ns;
	}
	EXPECT_NUMBER(sum_ns, explanation->causes.total_ns);
	EXPECT_NUMBER(sum_ns + explanation->idle_ns, total_ns);
	vec_foreach (wait, &explanation->waits)
		sum_ns -= wait->ns;
	CU_ASSERT(explanation->of_command || !sum_ns);

	CLEANUP(buf_deinit) struct buf text = { 0 };
	explanation_text_add(&text, explanation, false);
	size_t lines = 0;
	for (const char *line = buf_string(&text); *line; line = strchr(line, '\n') + 1, lines++)
		CU_ASSERT(strcspn(line, "\n") <= SCREEN_COLUMNS ||
			  text_starts_with(line, "Closer: "));
	CU_ASSERT(lines <= 44);
	explanation_json_add(&text, explanation);
}

TEST(causes_add_up_on_random_histories)
{
	uint64_t seed = 6;
	for (unsigned round = 0; round < 300; round++) {
		CLEANUP(history_deinit) struct history history = { .origin = round % 2 };
		history_invent(&history, &seed, 2 + round % 12, 300, round % 3 * 5);
		struct trace *trace = history_trace(&history);
		struct filter filter = { .has_from = round % 4 == 0,
					 .from_ns = round % 4 ? 0 : 7 * HISTORY_TICK_NS / 2 };
		struct chains *chains =
			chains_build(trace, &(struct chain_options){ .filter = &filter });
		for (uint32_t command = 0; command < 2; command++) {
			trace->command_thread = command;
			struct explanation *explanation = explain_trace(
				trace, &(struct explain_options){ .filter = &filter });
			expect_adds_up(explanation,
				       explanation->of_command
					       ? explanation->to_ns - explanation->from_ns
					       : chains->total_ns);
			explanation_destroy(explanation);
		}
		chains_destroy(chains);
		trace_destroy(trace);
	}
}

TEST(stays_without_a_sample_go_by_those_that_follow_the_same_sleep)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t app = story_command(&story, "app");
	for (int i = 0; i < 8; i++) {
		story_nap(&story, app, i % 2 ? "after_write" NAP : "after_read" NAP, 1);
		story_pass(&story, i % 2 ? 1 : 3);
		if (i < 2)
			events_sample(story.events, story.now_ns, app,
				      history_stack(story.events, i ? "main;flush" : "main;parse"));
	}
	story_stop(&story, app, 'X', "");
	CAUSES(&story);
	EXPECT_CONTAINS(story_text(&story), "in parse 75%, flush 25%");
}
