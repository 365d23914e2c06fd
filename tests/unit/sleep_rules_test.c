/*
 * Four parts time sleeps: a trace, the live tools, the symbolizer and stackcollapse-perf-sched.
 * Given the same random events, with early wakes, missing events and losses, they must agree.
 */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/slice.h"
#include "collapse/stackcollapse/sleeps.h"
#include "collectors/blocked/sums.h"
#include "symbolize/stack_times.h"
#include "tests/unit/test.h"
#include "trace/events.h"

enum {
	SEEDS = 500,
	THREADS = 4,
	STACKS = 24,
	EVENTS = 120,
};

/* Threads and stacks count from 1, and have the same numbers in every part. */
struct recording {
	struct capture_record records[EVENTS];
	uint64_t end_ns;
};

/* Nanoseconds by the stack of the switch-out. */
struct times {
	uint64_t off_cpu[STACKS + 1];
	uint64_t asleep[STACKS + 1];
	uint64_t by_waker[STACKS + 1]
			 [THREADS + 1]; /* the sleeps that a wake ended; 0 is an interrupt */
};

/* Any thread that is alive, or the idle task. The events need not make sense. */
static uint32_t pick_thread(uint64_t *seed, const bool *dead)
{
	uint32_t thread = test_random(seed, THREADS + 1);
	return dead[thread] ? 0 : thread;
}

static void make_recording(struct recording *recording, uint64_t seed, bool with_losses)
{
	bool dead[THREADS + 1] = { 0 };
	uint64_t time_ns = NS_PER_S;
	for (size_t i = 0; i < EVENTS; i++) {
		/* The steps are such that a wake is as likely to be early as to be too early. */
		time_ns += test_random(&seed, 700) * NS_PER_US;
		struct capture_record *record = &recording->records[i];
		uint32_t first = pick_thread(&seed, dead), second = pick_thread(&seed, dead);
		uint64_t what = i ? test_random(&seed, 100) : 99;
		if (what < 5 && with_losses && first) {
			*record = (struct capture_record){ CAPTURE_LOST, time_ns,
							   .lost.thread = first };
		} else if (what < 45 && second) {
			*record = (struct capture_record){
				CAPTURE_WAKE, time_ns, .wake = { .waker = first, .wakee = second }
			};
		} else {
			struct capture_switch event = {
				.prev = first,
				.next = second == first ? 0 : second,
				.state = (char)(what == 50 ? 'X' : "SSDR"[what % 4]),
				.stacks.kernel = 1 + test_random(&seed, STACKS),
			};
			dead[first] = first && event.state == 'X';
			*record = (struct capture_record){ CAPTURE_SWITCH, time_ns,
							   .sched_switch = event };
		}
	}
	recording->end_ns = time_ns;
}

static struct trace *make_trace(const struct recording *recording, uint32_t *stacks)
{
	struct events *events = events_create(EVENTS_CAPTURE, "random");
	for (uint32_t thread = 1; thread <= THREADS; thread++)
		events_add_thread(events, thread);
	for (uint32_t stack = 1; stack <= STACKS; stack++) {
		AUTO_FREE char *name = xasprintf("s%u", stack);
		uint32_t frame = events_frame(events, (struct frame){ name, "", FRAME_KERNEL });
		stacks[stack] = events_stack(events, &frame, 1);
	}
	for (size_t i = 0; i < EVENTS; i++) {
		const struct capture_record *record = &recording->records[i];
		const struct capture_switch *change = &record->sched_switch;
		events_seen(events, record->time_ns, THREAD_IDLE);
		if (record->type == CAPTURE_LOST)
			events_lost(events, record->lost.thread);
		else if (record->type == CAPTURE_WAKE)
			events_wake(events, &(struct event_wake){ .time_ns = record->time_ns,
								  .waker = record->wake.waker,
								  .wakee = record->wake.wakee });
		else
			events_switch(events, &(struct event_switch){
						      .time_ns = record->time_ns,
						      .prev = change->prev,
						      .next = change->next,
						      .state = change->state,
						      .stack = stacks[change->stacks.kernel] });
	}
	return events_finish(events);
}

static void time_by_trace(const struct recording *recording, struct times *times)
{
	uint32_t stacks[STACKS + 1];
	struct trace *trace = make_trace(recording, stacks);
	vec_foreach (thread, &trace->threads) {
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (kind->state != SPAN_ASLEEP && kind->state != SPAN_RUNNABLE)
				continue;
			uint32_t stack = 1 + kind->stack - stacks[1];
			REQUIRE(stack <= STACKS && stacks[stack] == kind->stack);
			uint64_t ns = span_end_ns(thread, span) - span->start_ns;
			times->off_cpu[stack] += ns;
			times->asleep[stack] += kind->state == SPAN_ASLEEP ? ns : 0;
			if (span_has_waker(trace, span) || chain_end_is_interrupt(kind->end))
				times->by_waker[stack][span->other] += ns;
		}
	}
	trace_destroy(trace);
}

static void time_by_sums(const struct recording *recording, bool until_wake, struct times *times)
{
	struct sums *sums = sums_create(&(struct sums_rules){
		.until_wake = until_wake, .by_waker = true, .by_id = true, .max_ns = UINT64_MAX });
	for (uint32_t id = 1; id <= THREADS; id++)
		sums_add(sums, &(struct capture_record){
				       CAPTURE_THREAD,
				       .thread = { .id = id, .tid = id, .role = CAPTURE_TARGET } });
	for (size_t i = 0; i < EVENTS; i++)
		sums_add(sums, &recording->records[i]);
	sums_cut(sums, recording->end_ns, true);
	for (size_t i = 0; i < sums_row_count(sums); i++) {
		uint64_t ns;
		const struct sums_row *row = sums_row(sums, i, &ns);
		uint32_t stack = row->sleeper.stacks.kernel;
		(until_wake ? times->asleep : times->off_cpu)[stack] += ns;
		if (until_wake &&
		    (row->ending == SUMS_WOKEN || row->ending == SUMS_WOKEN_BY_INTERRUPT))
			times->by_waker[stack][row->waker.tid] += ns;
	}
	sums_destroy(sums);
}

static void time_by_symbolizer(const struct recording *recording, struct times *times)
{
	CLEANUP(stack_times_deinit) struct stack_times found = { 0 };
	stack_times_add(&found, &(struct capture_record){ CAPTURE_THREAD, .thread.id = THREADS });
	stack_times_add(&found, &(struct capture_record){ CAPTURE_STACK, .stack.id = STACKS });
	for (size_t i = 0; i < EVENTS; i++)
		stack_times_add(&found, &recording->records[i]);
	stack_times_finish(&found);
	for (uint32_t stack = 1; stack <= STACKS; stack++)
		times->off_cpu[stack] = stack_times_get(&found, stack);
}

static void print_as_perf(struct buf *text, const struct capture_record *record)
{
	const struct capture_switch *change = &record->sched_switch;
	bool is_wake = record->type == CAPTURE_WAKE;
	uint32_t own = is_wake ? record->wake.waker : change->prev;
	buf_printf(text, "w%u %u [000] %" PRIu64 ".%09" PRIu64 ": ", own, own,
		   record->time_ns / NS_PER_S, record->time_ns % NS_PER_S);
	if (is_wake)
		buf_printf(text, "sched:sched_waking: comm=t pid=%u prio=120 target_cpu=000\n\n",
			   record->wake.wakee);
	else
		buf_printf(
			text,
			"sched:sched_switch: prev_comm=t prev_pid=%u prev_prio=120 prev_state=%c "
			"==> next_comm=t next_pid=%u next_prio=120\n"
			"\tffffffff81000000 s%u ([kernel.kallsyms])\n\n",
			change->prev, change->state, change->next, change->stacks.kernel);
}

/* Each of its lines reads "t;sSTACK;wWAKER NANOSECONDS". */
static char *drop_in_lines(const struct recording *recording)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (size_t i = 0; i < EVENTS; i++)
		print_as_perf(&text, &recording->records[i]);
	struct error err;
	struct input *input = input_open_memory(text.data, text.size, "random", &err);
	struct sleeps *sleeps =
		sleeps_create((struct sleep_options){ .record_wake_stack = true }, 1);
	CLEANUP(totals_deinit) struct totals totals = { 0 };
	REQUIRE(input && !sleeps_read(sleeps, input, &err) &&
		!sleeps_finish(sleeps, &totals, &err));
	sleeps_destroy(sleeps);
	input_close(input);

	char *lines;
	size_t size;
	FILE *out = open_memstream(&lines, &size);
	REQUIRE(out);
	totals_write(&totals, out, 1, 1);
	fclose(out);
	return lines;
}

static void time_by_drop_in(const struct recording *recording, struct times *times)
{
	AUTO_FREE char *lines = drop_in_lines(recording);
	for (struct slice rest = slice_of(lines); !slice_empty(rest);) {
		uint64_t stack, waker, ns;
		REQUIRE(slice_take(&rest, "t;s") && slice_take_number(&rest, &stack) &&
			slice_take(&rest, ";w") && slice_take_number(&rest, &waker) &&
			slice_take(&rest, " ") && slice_take_number(&rest, &ns) &&
			slice_take(&rest, "\n") && stack <= STACKS && waker <= THREADS);
		times->by_waker[stack][waker] = ns;
	}
}

#define SAME(a, b, member) (memcmp((a).member, (b).member, sizeof((a).member)) == 0)

/* Returns the first seed for which `agrees` fails, or 0. */
static uint64_t first_disagreement(bool with_losses,
				   bool (*agrees)(const struct recording *, const struct times *))
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct recording recording;
		make_recording(&recording, seed, with_losses);
		struct times traced = { 0 }, none = { 0 };
		time_by_trace(&recording, &traced);
		if (SAME(traced, none, by_waker) || !agrees(&recording, &traced))
			return seed;
	}
	return 0;
}

static bool sums_agree(const struct recording *recording, const struct times *traced)
{
	struct times times = { 0 };
	time_by_sums(recording, false, &times);
	time_by_sums(recording, true, &times);
	return SAME(times, *traced, off_cpu) && SAME(times, *traced, asleep) &&
	       SAME(times, *traced, by_waker);
}

static bool symbolizer_agrees(const struct recording *recording, const struct times *traced)
{
	struct times times = { 0 };
	time_by_symbolizer(recording, &times);
	return SAME(times, *traced, off_cpu);
}

static bool drop_in_agrees(const struct recording *recording, const struct times *traced)
{
	struct times times = { 0 };
	time_by_drop_in(recording, &times);
	return SAME(times, *traced, by_waker);
}

TEST(the_live_tools_find_the_waits_sleeps_and_wakers_of_a_trace)
{
	EXPECT_NUMBER(first_disagreement(true, sums_agree), 0);
}

TEST(the_symbolizer_finds_the_waits_of_a_trace)
{
	EXPECT_NUMBER(first_disagreement(true, symbolizer_agrees), 0);
}

/* Perf's text does not say whose events were lost. */
TEST(the_drop_in_script_finds_the_woken_sleeps_of_a_trace)
{
	EXPECT_NUMBER(first_disagreement(false, drop_in_agrees), 0);
}
