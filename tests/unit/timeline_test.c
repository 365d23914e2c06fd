/* What the random histories do not reach: ids, clocks and CPUs, as perf text has them. */
#include "base/alloc.h"
#include "tests/unit/history.h"
#include "tests/unit/test.h"

static uint32_t named(struct events *events, uint32_t tid, const char *name)
{
	uint32_t thread = events_thread_of_tid(events, tid);
	events_rename(events, thread, events_name(events, name, strlen(name)));
	return thread;
}

static void run(struct events *events, uint64_t time_ns, uint32_t thread)
{
	events_switch(events,
		      &(struct event_switch){ .time_ns = time_ns, .next = thread, .state = 'R' });
}

static void leave(struct events *events, uint64_t time_ns, uint32_t thread, char state)
{
	events_switch(events, &(struct event_switch){ .time_ns = time_ns,
						      .prev = thread,
						      .state = state,
						      .stack = history_stack(events, "wait") });
}

static void wake(struct events *events, uint64_t time_ns, uint32_t waker, uint32_t wakee,
		 uint32_t flags)
{
	events_wake(events,
		    &(struct event_wake){ time_ns, 0, flags, waker, wakee, 0, CHAIN_END_NONE });
}

static void expect_lines(struct events *events, struct chain_options options, const char *expected)
{
	struct trace *trace = events_finish(events);
	AUTO_FREE char *lines = history_folded(trace, &options);
	EXPECT_TEXT(lines, expected);
	trace_destroy(trace);
}

TEST(an_event_stamped_too_early_takes_the_time_of_the_one_before)
{
	struct events *events = events_create(EVENTS_PERF_TEXT, "story");
	uint32_t a = named(events, 1, "a");
	run(events, 100, a);
	events_seen(events, 150, THREAD_IDLE);
	leave(events, 120, a, 'S');
	run(events, 200, a);
	expect_lines(events, (struct chain_options){ 0 }, "a;wait;[waker unknown] 50\n");
}

TEST(a_waker_with_no_id_is_whoever_was_switched_in_last)
{
	struct events *events = events_create(EVENTS_PERF_TEXT, "story");
	uint32_t a = named(events, 1, "a"), b = named(events, 2, "b");
	leave(events, 100, a, 'S');
	run(events, 100, b);
	wake(events, 110, THREAD_UNKNOWN, a, 0);
	leave(events, 110, b, 'X');
	leave(events, 110, a, 'S');
	wake(events, 130, THREAD_UNKNOWN, a, 0);
	expect_lines(events, (struct chain_options){ 0 },
		     "a;wait;--;b;--;[running] 10\na;wait;[waker unknown] 20\n");
}

TEST(a_reused_id_is_a_new_thread)
{
	struct events *events = events_create(EVENTS_PERF_TEXT, "story");
	uint32_t parent = named(events, 1, "parent"), first = named(events, 7, "first");
	leave(events, 100, first, 'Z');
	uint32_t second = named(events, 7, "second");
	CU_ASSERT(second != first);
	leave(events, 110, second, 'S');
	/* Its end was missed, so its last sleep is not believed. */
	uint32_t third = events_new_thread_of_tid(events, 7);
	EXPECT_NUMBER(named(events, 7, "third"), third);
	wake(events, 150, parent, third, EVENT_NEW_THREAD);
	run(events, 155, third);
	EXPECT_NUMBER(events_trace(events)->threads.items[third].parent, parent);
	expect_lines(events, (struct chain_options){ 0 }, "third;[not started];[runnable] 5\n");
}

/* With `seen_early`, the thread shows up under the leader's id before the exec is reported. */
static void expect_exec_to_keep_the_timeline(bool seen_early)
{
	struct events *events = events_create(EVENTS_PERF_TEXT, "story");
	uint32_t shell = named(events, 1, "shell"), worker = named(events, 11, "worker");
	leave(events, 100, shell, 'S');
	leave(events, 100, worker, 'S');
	run(events, 110, worker);
	leave(events, 120, named(events, 10, "leader"), 'Z');
	if (!seen_early)
		events_move_tid(events, 11, 10);
	leave(events, 130, named(events, 10, "new"), 'D');
	run(events, 170, named(events, 10, "new"));
	wake(events, 200, named(events, 10, "new"), shell, 0);
	if (seen_early)
		events_move_tid(events, 11, 10);
	EXPECT_NUMBER(events_thread_of_tid(events, 10), worker);
	expect_lines(events, (struct chain_options){ .tid = true },
		     "new-10;wait;[waker unknown] 40\n"
		     "shell-1;wait;--;new-10;--;[running] 50\n"
		     "shell-1;wait;--;new-10;--;wait;[waker unknown] 50\n"
		     "worker-11;wait;[waker unknown] 10\n");
}

TEST(after_an_exec_a_timeline_goes_on_under_the_leaders_id)
{
	expect_exec_to_keep_the_timeline(false);
	expect_exec_to_keep_the_timeline(true);
}

TEST(back_dated_wakes_that_lead_in_a_circle_are_not_believed)
{
	struct events *events = events_create(EVENTS_CAPTURE, "story");
	uint32_t a = named(events, 1, "a"), b = named(events, 2, "b");
	leave(events, 100, a, 'S');
	leave(events, 100, b, 'S');
	wake(events, 200, b, a, EVENT_BACKDATED);
	wake(events, 200, a, b, EVENT_BACKDATED);
	expect_lines(events, (struct chain_options){ .keep_repeats = true },
		     "a;wait;[waker unknown] 100\nb;wait;--;a;--;wait;[waker unknown] 100\n");
}

/* Each is woken by the one before, all at one moment: as deep as a chain can be. */
TEST(a_chain_through_very_many_threads_needs_no_deep_recursion)
{
	const uint32_t count = 100000;
	struct events *events = events_create(EVENTS_CAPTURE, "story");
	for (uint32_t tid = 1; tid <= count; tid++)
		leave(events, 100, named(events, tid, "link"), 'S');
	for (uint32_t thread = 1; thread <= count; thread++)
		wake(events, 101, thread - 1, thread, 0);
	expect_lines(events, (struct chain_options){ 0 },
		     "link;wait;--;[irq] 1\nlink;wait;--;link;--;wait;--;[irq] 99999\n");
}

TEST(spans_name_what_a_thread_slept_on_and_who_had_its_cpu)
{
	struct events *events = events_create(EVENTS_CAPTURE, "story");
	uint32_t a = named(events, 1, "a"), hog = named(events, 2, "hog");
	uint32_t file =
		events_object(events, (struct trace_object){ .type = OBJECT_FILE, .path = "/wal" });
	events_set_role(events, hog, ROLE_NAMED);
	events_switch(
		events,
		&(struct event_switch){
			.time_ns = 100, .prev = a, .next = hog, .state = 'D', .object = file });
	wake(events, 110, THREAD_IDLE, a, 0);
	events_switch(events, &(struct event_switch){
				      .time_ns = 140, .prev = hog, .next = a, .state = 'R' });
	struct trace *trace = events_finish(events);
	const struct span *sleep = thread_span_at(&trace->threads.items[a], 105);
	const struct span *runnable = thread_span_at(&trace->threads.items[a], 120);
	REQUIRE(sleep && runnable);
	EXPECT_NUMBER(span_kind(trace, sleep)->end, CHAIN_END_INTERRUPT);
	EXPECT_TEXT(trace->objects.items[span_kind(trace, sleep)->object].path, "/wal");
	EXPECT_NUMBER(span_kind(trace, runnable)->end, CHAIN_END_RUNNABLE);
	EXPECT_NUMBER(span_kind(trace, runnable)->object, 0);
	EXPECT_NUMBER(runnable->other, hog);
	trace_destroy(trace);
}
