#include "tests/unit/trial.h"

#include "base/alloc.h"
#include "tests/unit/test.h"

unsigned trial_rounds(unsigned usual)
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

void trial_init(struct trial *trial, uint64_t round, struct trial_size size)
{
	*trial = (struct trial){ .round = round, .seed = round * 1000 + size.threads };
	history_invent(&trial->history, &trial->seed, size.threads, size.length, size.chaos);
	model_init(&trial->model, &trial->history);
	trial->trace = history_trace(&trial->history);
}

void trial_deinit(struct trial *trial)
{
	filter_deinit(&trial->filter);
	trace_destroy(trial->trace);
	model_deinit(&trial->model);
	history_deinit(&trial->history);
}

struct chain_options trial_options(struct trial *trial, enum view view)
{
	uint64_t *seed = &trial->seed;
	filter_deinit(&trial->filter);
	trial->filter = (struct filter){ 0 };
	invent_filter(&trial->filter, seed, trial->model.last_tick - trial->model.first_tick);
	struct chain_options options = { .view = view,
					 .budget_bytes = CHAIN_BUDGET_NONE,
					 .unit_ns = 1 };
	options.filter = chance(seed, 2) ? &trial->filter : NULL;
	options.depth = chance(seed, 3) ? 1 + test_random(seed, 6) : 0;
	options.tid = chance(seed, 3);
	options.keep_repeats = chance(seed, 3);
	options.brief = chance(seed, 3);
	options.table_limit =
		chance(seed, 2) ? 1 + test_random(seed, 1 << test_random(seed, 9)) : 0;
	return options;
}

void trial_require_same(const struct trial *trial, const char *actual, const char *expected)
{
	size_t line = 0, at = 0;
	for (; actual[at] && actual[at] == expected[at]; at++)
		line = actual[at] == '\n' ? at + 1 : line;
	bool same = actual[at] == expected[at];
	if (!same) {
		printf("    in round %u\n", (unsigned)trial->round);
		AUTO_FREE char *actual_line = xstrndup(actual + line, strcspn(actual + line, "\n"));
		AUTO_FREE char *expected_line =
			xstrndup(expected + line, strcspn(expected + line, "\n"));
		EXPECT_TEXT(actual_line, expected_line);
	}
	REQUIRE(same);
}
