/* The engine beside its literal model, on seeded histories. CHAINS_ROUNDS asks for more of them. */
#include "base/alloc.h"
#include "collapse/path.h"
#include "tests/unit/model.h"
#include "tests/unit/test.h"

static unsigned rounds(unsigned usual)
{
	const char *factor = getenv("CHAINS_ROUNDS");
	return factor ? usual * strtoul(factor, NULL, 10) : usual;
}

static bool chance(uint64_t *seed, unsigned one_in)
{
	return !test_random(seed, one_in);
}

static void invent_filter(struct filter *filter, uint64_t *seed, unsigned ticks)
{
	static const char *const threads[] = { "pool-#-t#", "pool-1-t7", "a b", "101", "103" };
	static const char *const matches[] = { "lock", "pipe_", "libz", "started" };
	while (chance(seed, 4))
		vec_push(&filter->threads, threads[test_random(seed, ARRAY_SIZE(threads))]);
	while (chance(seed, 5))
		vec_push(&filter->matches, matches[test_random(seed, ARRAY_SIZE(matches))]);
	for (size_t count = 0; count < 2 && chance(seed, 5); count++)
		filter->states[count] = "SDR"[test_random(seed, 3)];
	if (chance(seed, 4))
		filter->min_ns = test_random(seed, 12) * HISTORY_TICK_NS;
	filter->has_max = chance(seed, 5);
	filter->max_ns = test_random(seed, 40) * HISTORY_TICK_NS;
	if (chance(seed, 3))
		filter->from_ns = test_random(seed, ticks / 2 + 1) * HISTORY_TICK_NS;
	filter->has_to = chance(seed, 3);
	filter->to_ns = filter->from_ns + (1 + test_random(seed, ticks + 1)) * HISTORY_TICK_NS;
	filter->frames = chance(seed, 2) ? FILTER_ALL_FRAMES : test_random(seed, 3);
}

/* Shows the first line that differs. */
static void require_same(char *actual, char *expected, uint64_t round)
{
	size_t line = 0, at = 0;
	for (; actual[at] && actual[at] == expected[at]; at++)
		line = actual[at] == '\n' ? at + 1 : line;
	bool same = actual[at] == expected[at];
	if (!same) {
		printf("    in round %u\n", (unsigned)round);
		actual[line + strcspn(actual + line, "\n")] = '\0';
		expected[line + strcspn(expected + line, "\n")] = '\0';
		EXPECT_TEXT(actual + line, expected + line);
	}
	free(actual);
	free(expected);
	REQUIRE(same);
}

struct trial {
	unsigned rounds, threads, length, chaos;
	bool chains_only;
};

/* Returns the most hops that any chain had. */
static unsigned compare_with_model(struct trial trial)
{
	unsigned longest = 0;
	for (uint64_t round = 0; round < rounds(trial.rounds); round++) {
		uint64_t seed = round * 1000 + trial.threads;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, trial.threads, trial.length, trial.chaos);
		CLEANUP(model_deinit) struct model model;
		model_init(&model, &history);
		struct trace *trace = history_trace(&history);

		for (enum view view = 0; view < (trial.chains_only ? 1 : VIEW_COUNT); view++) {
			CLEANUP(filter_deinit) struct filter filter = { 0 };
			invent_filter(&filter, &seed, model.last_tick - model.first_tick);
			struct chain_options options = { .view = view };
			options.filter = chance(&seed, 2) ? &filter : NULL;
			options.depth = chance(&seed, 3) ? 1 + test_random(&seed, 6) : 0;
			options.tid = chance(&seed, 3);
			options.keep_repeats = chance(&seed, 3);
			options.brief = chance(&seed, 3);
			options.details = chance(&seed, 3);
			require_same(history_folded(trace, &options),
				     model_folded(&model, &options, &longest), round);
		}
		trace_destroy(trace);
	}
	return longest;
}

TEST(every_view_and_option_matches_the_model)
{
	CU_ASSERT(compare_with_model((struct trial){ 150, 5, 70, 0, false }) >= 4);
}

TEST(missing_and_contradictory_events_match_the_model)
{
	CU_ASSERT(compare_with_model((struct trial){ 150, 4, 60, 20, false }) >= 3);
}

TEST(long_queues_match_the_model)
{
	CU_ASSERT(compare_with_model((struct trial){ 16, 36, 300, 0, true }) >= 24);
}

static uint64_t total_ns(const struct trace *trace, struct chain_options options)
{
	struct chains *chains = chains_build(trace, &options);
	uint64_t sum = 0;
	vec_foreach (line, &chains->lines)
		sum += line->ns;
	EXPECT_NUMBER(chains->total_ns, sum);
	chains_destroy(chains);
	return sum;
}

/* The trace's length for each target, less the time before its fork and after its end. */
static uint64_t lives_ns(const struct trace *trace)
{
	uint64_t sum = 0;
	vec_foreach (thread, &trace->threads) {
		if (thread->role != ROLE_TARGET)
			continue;
		bool forked = span_kind(trace, thread->spans.items)->flags & SPAN_NOT_STARTED;
		sum += thread->end_ns -
		       (forked ? thread->spans.items[1].start_ns : trace->start_ns);
	}
	return sum;
}

TEST(time_adds_up_to_the_nanosecond)
{
	for (uint64_t round = 0; round < rounds(20); round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, HISTORY_MAX_THREADS, 3000, round % 2 * 5);
		struct trace *trace = history_trace(&history);
		uint64_t totals[VIEW_COUNT];
		for (enum view view = 0; view < VIEW_COUNT; view++)
			totals[view] = total_ns(trace, (struct chain_options){ .view = view });
		CU_ASSERT(totals[VIEW_OFFCPU] > totals[VIEW_RUNQ]);
		EXPECT_NUMBER(totals[VIEW_CHAIN], totals[VIEW_OFFCPU]);
		EXPECT_NUMBER(totals[VIEW_WAKE], totals[VIEW_OFFCPU]);
		EXPECT_NUMBER(totals[VIEW_WALL], totals[VIEW_OFFCPU] + totals[VIEW_CPU]);
		EXPECT_NUMBER(totals[VIEW_WALL] + trace->untraced_ns, lives_ns(trace));
		trace_destroy(trace);
	}
}

static uint32_t group_odd_threads(void *context, uint32_t thread, const struct span *span)
{
	(void)context, (void)span;
	return thread % 2 ? thread : 0;
}

struct walk {
	const struct trace *trace;
	uint64_t now_ns, running_ns;
};

static void take_step(void *context, const struct path_step *step)
{
	struct walk *walk = context;
	EXPECT_NUMBER(step->start_ns, walk->now_ns);
	walk->now_ns = step->end_ns;
	if (step->depth && step->span && span_kind(walk->trace, step->span)->state == SPAN_RUNNING)
		walk->running_ns += step->end_ns - step->start_ns;
}

static uint64_t group_running_ns(const struct chains *chains, uint32_t group)
{
	uint64_t sum = 0;
	vec_foreach (line, &chains->lines) {
		const struct link *last = &chains->links.items[line->link];
		while (last->next)
			last = &chains->links.items[last->next];
		sum += line->group == group && last->kind == LINK_RUNNING ? line->ns : 0;
	}
	return sum;
}

TEST(groups_and_critical_paths_agree_on_where_chains_end)
{
	uint64_t all_ns = 0;
	for (uint64_t round = 0; round < rounds(20); round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, HISTORY_MAX_THREADS, 2000, round % 2);
		struct trace *trace = history_trace(&history);
		struct chains *chains = chains_build(
			trace, &(struct chain_options){ .group_of = group_odd_threads });
		for (uint32_t id = 1; id < trace->threads.count; id++) {
			const struct thread *thread = &trace->threads.items[id];
			if (thread->role != ROLE_TARGET || thread->spans.count < 2)
				continue;
			struct walk walk = { trace, thread->spans.items[1].start_ns, 0 };
			path_walk(trace, id, walk.now_ns, trace->end_ns, take_step, &walk);
			EXPECT_NUMBER(walk.now_ns, trace->end_ns);
			EXPECT_NUMBER(group_running_ns(chains, id), id % 2 ? walk.running_ns : 0);
			all_ns += walk.running_ns;
		}
		chains_destroy(chains);
		trace_destroy(trace);
	}
	CU_ASSERT(all_ns > 0);
}
