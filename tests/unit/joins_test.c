/* Retries are one wait, holders explain what no waker does, and neither changes any total. */
#include "trace/joins/joins.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "tests/unit/history.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"

#define TIMED_LOCK "pay;pthread_mutex_timedlock" FUTEX
#define TIMED_WAIT "tick;pthread_cond_timedwait" FUTEX

static const char *all_causes(struct story *story)
{
	return story_causes(story, (struct explain_options){ .keep_idle = true });
}

enum between_tries {
	NOTHING,
	LONG_WORK,
	A_WAKE,
	ANOTHER_OBJECT,
};

/* The waiter times out twice in 10 ms, and is woken after 10 more by a thread that never stops. */
static uint64_t longest_of_three_tries(enum between_tries between)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t waiter = story_thread(&story, "waiter", 0),
		 other = story_thread(&story, "other", waiter);
	uint32_t holder = story_thread(&story, "holder", waiter);
	events_set_role(story.events, other, ROLE_FOLLOWED);
	for (int i = 0; i < 3; i++) {
		story_sleep(&story, other, "rest" FUTEX);
		story_pass(&story, between == LONG_WORK ? 2 : 0);
		story_wake(&story, between == A_WAKE ? waiter : holder, other, BY_UNLOCK);
		story_on(&story, FUTEX_AT(between == ANOTHER_OBJECT ? 0x40 * (i + 1) : 0x40), 0);
		story_sleep(&story, waiter, TIMED_LOCK);
		story_pass(&story, 10);
		story_wake(&story, i < 2 ? THREAD_IDLE : holder, waiter,
			   i < 2 ? BY_TIMER : BY_UNLOCK);
	}
	EXPECT_TEXT(all_causes(&story),
		    between == NOTHING ? "cpu holder 30" : "timer waiter 20, cpu holder 10");
	return story.explanation->waits.items[0].stats.longest_ns / NS_PER_MS;
}

TEST(tries_are_one_wait_unless_the_thread_did_something_between_them)
{
	EXPECT_NUMBER(longest_of_three_tries(NOTHING), 30);
	EXPECT_NUMBER(longest_of_three_tries(LONG_WORK), 10);
	EXPECT_NUMBER(longest_of_three_tries(A_WAKE), 10);
	EXPECT_NUMBER(longest_of_three_tries(ANOTHER_OBJECT), 10);
}

/* Of four tries, the second lasts `ms`, and its wake is missing; so may its switch-in be. */
static void expect_with_a_missed_try(unsigned ms, bool is_seen_to_resume, const char *causes)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t waiter = story_thread(&story, "waiter", 0),
		 holder = story_thread(&story, "holder", waiter);
	for (int i = 0; i < 4; i++) {
		story_on(&story, FUTEX_AT(0x40), 0);
		story_sleep(&story, waiter, TIMED_LOCK);
		story_pass(&story, i == 1 ? ms : 20);
		if (i != 1)
			story_wake(&story, i < 3 ? THREAD_IDLE : holder, waiter,
				   i < 3 ? BY_TIMER : BY_UNLOCK);
		else if (is_seen_to_resume)
			story_resume(&story, waiter, THREAD_IDLE);
	}
	EXPECT_TEXT(all_causes(&story), causes);
}

TEST(a_try_that_was_not_seen_to_end_splits_no_wait_if_it_lasted_like_the_others)
{
	expect_with_a_missed_try(21, true, "cpu holder 81");
	expect_with_a_missed_try(21, false, "cpu holder 60");
	expect_with_a_missed_try(9, true, "cpu holder 40, unknown waiter 29");
	expect_with_a_missed_try(9, false, "cpu holder 40, timer waiter 20");
}

TEST(a_ticker_stays_a_timer)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t ticker = story_thread(&story, "ticker", 0);
	for (int i = 0; i < 3; i++) {
		story_on(&story, FUTEX_AT(0x40), 0);
		story_nap(&story, ticker, TIMED_WAIT, 10);
	}
	EXPECT_TEXT(all_causes(&story), "timer ticker 30");
	EXPECT_NUMBER(story.explanation->waits.items[0].stats.count, 3);
}

TEST(tries_that_never_succeed_lead_to_the_mutexs_owner)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t waiter = story_thread(&story, "waiter", 0),
		 owner = story_thread(&story, "owner", waiter);
	for (int i = 0; i < 3; i++) {
		story_on(&story, MUTEX_AT(0x40), owner);
		story_nap(&story, waiter, TIMED_LOCK, 10);
	}
	EXPECT_TEXT(all_causes(&story), "cpu owner 30");
}

enum {
	THREADS = 8
};

/* Threads that sleep on a few mutexes with any owners, and are woken in every way. */
static void invent_story(struct story *story, uint64_t *seed)
{
	static const char *const sleeps[] = { TIMED_LOCK, TIMED_WAIT, ("rest" NAP) };
	static const char *const wakes[] = { BY_UNLOCK, "|__x64_sys_kill;complete_signal" };
	bool is_asleep[THREADS + 1] = { 0 };
	for (int i = 0; i < THREADS; i++)
		story_thread(story, i % 2 ? "odd" : "even", i ? 1 : 0);
	for (int step = 0; step < 300; step++) {
		uint32_t thread = 1 + test_random(seed, THREADS),
			 other = 1 + test_random(seed, THREADS);
		story_pass(story, test_random(seed, 4) ? 0 : test_random(seed, 20));
		bool is_by_thread = is_asleep[thread] && !is_asleep[other];
		if (is_asleep[thread])
			story_wake(story, is_by_thread ? other : THREAD_IDLE, thread,
				   is_by_thread ? wakes[test_random(seed, 2)] : BY_TIMER);
		is_asleep[thread] = test_random(seed, 5);
		if (!is_asleep[thread])
			continue;
		story_on(story, MUTEX_AT(0x40 * (1 + thread % 3)), test_random(seed, THREADS + 1));
		story_sleep(story, thread,
			    sleeps[(thread + !test_random(seed, 8)) % ARRAY_SIZE(sleeps)]);
	}
	events_seen(story->events, story->now_ns + NS_PER_MS, THREAD_IDLE);
	story->trace = events_finish(story->events);
	story->events = NULL;
}

/* The far end of each thread's chain at each millisecond, by following `other`, gets that time. */
static void add_up_far_ends(const struct trace *trace, uint64_t *ns_by_end)
{
	for (uint64_t time_ns = trace->start_ns; time_ns < trace->end_ns; time_ns += NS_PER_MS) {
		for (uint32_t thread = 1; thread <= THREADS; thread++) {
			const struct span *span =
				thread_span_at(&trace->threads.items[thread], time_ns);
			int hops = 0;
			for (; span_has_waker(trace, span); hops++) {
				REQUIRE(hops < THREADS);
				span = thread_span_at(&trace->threads.items[span->other], time_ns);
			}
			ns_by_end[span_kind(trace, span)->end] += NS_PER_MS;
		}
	}
}

TEST(joining_keeps_each_stacks_time_and_makes_no_circle)
{
	unsigned changed = 0;
	for (uint64_t round = 0; round < 200; round++) {
		CLEANUP(story_deinit) struct story story = story_begin();
		uint64_t seed = round, ns_by_end[CHAIN_END_COUNT] = { 0 };
		invent_story(&story, &seed);
		struct chain_options own = { .view = VIEW_OFFCPU, .tid = true },
				     all = { .view = VIEW_WALL };
		AUTO_FREE char *own_before = history_folded(story.trace, &own);
		AUTO_FREE char *before = history_folded(story.trace, &all);
		joins_apply(story.trace, round % 2 ? JOIN_ALL : JOIN_RETRIES);
		AUTO_FREE char *own_after = history_folded(story.trace, &own);
		AUTO_FREE char *after = history_folded(story.trace, &all);
		EXPECT_TEXT(own_after, own_before);
		changed += strcmp(before, after) != 0;

		add_up_far_ends(story.trace, ns_by_end);
		struct chains *chains = chains_build(story.trace, &all);
		vec_foreach (line, &chains->lines) {
			const struct link *link = &chains->links.items[line->link];
			while (link_is_hop(link))
				link = &chains->links.items[link->next];
			ns_by_end[link->end] -= line->ns;
		}
		chains_destroy(chains);
		for (size_t end = 0; end < CHAIN_END_COUNT; end++)
			EXPECT_NUMBER(ns_by_end[end], 0);
	}
	CU_ASSERT(changed > 150);
}
