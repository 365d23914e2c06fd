/* The engine beside its literal model, on seeded histories. CHAINS_ROUNDS asks for more of them. */
#include "base/alloc.h"
#include "tests/unit/test.h"
#include "tests/unit/trial.h"

/* Tries the first `views` views. Returns the most hops that any chain had. */
static unsigned compare_with_model(unsigned rounds, struct trial_size size, unsigned views)
{
	unsigned longest = 0;
	for (uint64_t round = 0; round < trial_rounds(rounds); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round, size);
		for (enum view view = 0; view < views; view++) {
			struct chain_options options = trial_options(&trial, view);
			AUTO_FREE char *actual = history_folded(trial.trace, &options);
			AUTO_FREE char *expected = model_folded(&trial.model, &options, &longest);
			trial_require_same(&trial, actual, expected);
		}
	}
	return longest;
}

TEST(every_view_and_option_matches_the_model)
{
	CU_ASSERT(compare_with_model(150, (struct trial_size){ 5, 70, 0 }, TRIAL_VIEWS) >= 4);
}

TEST(missing_and_contradictory_events_match_the_model)
{
	CU_ASSERT(compare_with_model(150, (struct trial_size){ 4, 60, 20 }, TRIAL_VIEWS) >= 3);
}

TEST(long_queues_match_the_model)
{
	CU_ASSERT(compare_with_model(16, (struct trial_size){ 36, 300, 0 }, 1) >= 24);
}

TEST(how_often_the_sweep_starts_afresh_changes_no_line)
{
	for (uint64_t round = 0; round < trial_rounds(30); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round,
			   (struct trial_size){ HISTORY_MAX_THREADS, 1000, round % 2 });
		struct chain_options options = trial_options(&trial, VIEW_CHAIN);
		options.table_limit = SIZE_MAX;
		AUTO_FREE char *expected = history_folded(trial.trace, &options);
		options.table_limit = 1 << round % 10;
		AUTO_FREE char *actual = history_folded(trial.trace, &options);
		trial_require_same(&trial, actual, expected);
	}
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
	for (uint64_t round = 0; round < trial_rounds(20); round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, HISTORY_MAX_THREADS, 3000, round % 2 * 5);
		struct trace *trace = history_trace(&history);
		uint64_t totals[TRIAL_VIEWS];
		for (enum view view = 0; view < TRIAL_VIEWS; view++)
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

static char *folded_group(const struct chains *chains, uint32_t group)
{
	struct chains part = *chains;
	memset(&part.lines, 0, sizeof(part.lines));
	vec_foreach (line, &chains->lines)
		if (line->group == group)
			vec_push(&part.lines, *line);
	char *text = history_text(&part, 1);
	vec_deinit(&part.lines);
	return text;
}

TEST(a_group_has_the_lines_of_its_own_waits)
{
	for (uint64_t round = 0; round < trial_rounds(4); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round, (struct trial_size){ 20, 500, round % 2 });
		struct chains *grouped = chains_build(
			trial.trace, &(struct chain_options){ .group_of = group_odd_threads });
		CU_ASSERT(grouped->total_ns > 0);
		for (uint32_t id = 1; id < trial.trace->threads.count; id++) {
			AUTO_FREE char *tid = xasprintf("%u", trial.trace->threads.items[id].tid);
			CLEANUP(filter_deinit) struct filter filter = { 0 };
			vec_push(&filter.threads, tid);
			AUTO_FREE char *alone = history_folded(
				trial.trace, &(struct chain_options){ .filter = &filter });
			AUTO_FREE char *actual = folded_group(grouped, id);
			trial_require_same(&trial, actual, id % 2 ? alone : "");
		}
		chains_destroy(grouped);
	}
}
