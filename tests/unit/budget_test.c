/* The budget beside the literal model, on seeded histories. CHAINS_ROUNDS asks for more of them. */
#include "base/alloc.h"
#include "base/buf.h"
#include "collapse/chains/heavy_lines.h"
#include "tests/unit/test.h"
#include "tests/unit/trial.h"

/* The separators cut a line into parts, which alternate between an activity and a wake. */
enum total_by {
	BY_OWN_STACK,    /* the first part */
	BY_DIRECT_WAKER, /* the first two */
	BY_ROOT_CAUSE,   /* the last waker and all that follows it */
	TOTAL_BY_COUNT,
};

static bool is_separator(const char *frame)
{
	return strcmp(frame, "--") == 0;
}

static void add_key(struct buf *key, char *text, enum total_by by)
{
	const char *previous = "";
	unsigned separators = 0;
	for (const char *frame; (frame = strsep(&text, ";")); previous = frame) {
		separators += is_separator(frame);
		if (by != BY_ROOT_CAUSE && separators > (by == BY_OWN_STACK ? 0 : 1))
			return;
		if (by == BY_ROOT_CAUSE && is_separator(frame) && separators % 2 == 0) {
			key->size = 0;
			buf_add_string(key, previous);
		}
		buf_printf(key, ";%s", frame);
	}
	/* Where --depth has cut a line, nothing follows its last waker. */
	if (by == BY_ROOT_CAUSE && separators % 2 &&
	    chain_end_of_label(previous) == CHAIN_END_NONE) {
		key->size = 0;
		buf_add_string(key, previous);
	}
}

/* This reads only the text, and so does not rely on the model. */
static void expect_same_totals(const char *actual, const char *whole, enum total_by by)
{
	CLEANUP(interner_deinit) struct interner keys = { 0 };
	CLEANUP(buf_deinit) struct buf key = { 0 };
	VEC(uint64_t) differences = { 0 };
	for (int side = 0; side < 2; side++) {
		AUTO_FREE char *copy = xstrdup(side ? actual : whole);
		for (char *rest = copy; *rest;) {
			char *line = strsep(&rest, "\n"), *space = strrchr(line, ' ');
			uint64_t value = strtoull(space, NULL, 10);
			*space = '\0';
			key.size = 0;
			add_key(&key, line, by);
			*vec_slot(&differences, intern(&keys, key.data, key.size)) +=
				side ? value : -value;
		}
	}
	vec_foreach (difference, &differences)
		EXPECT_NUMBER(*difference, 0);
	vec_deinit(&differences);
}

struct line_sums {
	uint64_t shortened_ns;
	unsigned spared; /* whole lines with two wakers or more */
};

static struct line_sums sum_lines(const struct chains *chains)
{
	struct line_sums sums = { 0 };
	vec_foreach (line, &chains->lines) {
		const struct link *second =
			&chains->links.items[chains->links.items[line->link].next];
		struct stack stack = stacks_get(&chains->stacks, second->stack);
		if (stack.count &&
		    !strcmp(stacks_frame(&chains->stacks, stack.frames[0]).text, "[more waits]"))
			sums.shortened_ns += line->ns;
		else
			sums.spared += link_is_hop(second);
	}
	return sums;
}

/* How many trials reached each case, to show that the test covers them. */
struct coverage {
	unsigned fitting, shortened, mixed, over_even_so;
};

static void try_budget(struct trial *trial, enum view view, struct coverage *coverage)
{
	unsigned longest = 0;
	struct chain_options options = trial_options(trial, view);
	AUTO_FREE char *whole = model_folded(&trial->model, &options, &longest);
	AUTO_FREE char *least = model_shortened(&trial->model, &options, "");
	uint64_t whole_bytes = strlen(whole), least_bytes = strlen(least);
	uint64_t some_bytes = test_random(&trial->seed, whole_bytes + 1);
	const uint64_t budgets[] = { 1, least_bytes, some_bytes, whole_bytes - 1, whole_bytes };
	options.budget_bytes = budgets[test_random(&trial->seed, ARRAY_SIZE(budgets))] ?: 1;

	struct chains *chains = chains_build(trial->trace, &options);
	AUTO_FREE char *actual = history_text(chains, 1);
	struct line_sums sums = sum_lines(chains);
	EXPECT_NUMBER(chains->shortened_ns, sums.shortened_ns);
	chains_destroy(chains);
	if (whole_bytes <= options.budget_bytes) {
		trial_require_same(trial, actual, whole);
		coverage->fitting++;
		return;
	}

	AUTO_FREE char *expected = model_shortened(&trial->model, &options, actual);
	trial_require_same(trial, actual, expected);
	for (enum total_by by = 0; by < TOTAL_BY_COUNT; by++)
		expect_same_totals(actual, whole, by);
	bool can_fit = least_bytes <= options.budget_bytes;
	CU_ASSERT(strlen(actual) <=
		  (can_fit ? options.budget_bytes : least_bytes + options.budget_bytes / 8));
	coverage->shortened += sums.shortened_ns > 0;
	coverage->mixed += sums.shortened_ns && sums.spared;
	coverage->over_even_so += sums.shortened_ns && !can_fit;
}

static void expect_covered(struct coverage coverage, unsigned times)
{
	CU_ASSERT(coverage.fitting >= times && coverage.shortened >= times);
	CU_ASSERT(coverage.mixed >= times && coverage.over_even_so >= times);
}

TEST(any_budget_keeps_the_totals_in_every_view_and_with_every_option)
{
	struct coverage coverage = { 0 };
	for (uint64_t round = 0; round < trial_rounds(80); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round, (struct trial_size){ 7, 100, round % 4 ? 0 : 10 });
		for (enum view view = 0; view < TRIAL_VIEWS; view++)
			try_budget(&trial, view, &coverage);
	}
	expect_covered(coverage, 10);
}

TEST(any_budget_keeps_the_totals_of_long_queues)
{
	struct coverage coverage = { 0 };
	for (uint64_t round = 0; round < trial_rounds(24); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round, (struct trial_size){ 24, 200, 0 });
		try_budget(&trial, VIEW_CHAIN, &coverage);
	}
	expect_covered(coverage, 1);
}

static char *text_of(const struct trace *trace, struct chain_options options)
{
	struct chains *chains = chains_build(trace, &options);
	char *text = history_text(chains, 1);
	chains_destroy(chains);
	return text;
}

TEST(a_picture_drops_lent_stacks_only_far_over_its_budget)
{
	unsigned changed = 0;
	for (uint64_t round = 0; round < trial_rounds(40); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round, (struct trial_size){ 7, 100, 0 });
		struct chain_options options = { .budget_bytes = 1, .unit_ns = 1 };
		AUTO_FREE char *least = text_of(trial.trace, options);
		options.budget_bytes = strlen(least) / 2 + 1;
		AUTO_FREE char *over = text_of(trial.trace, options);
		options.may_drop_lent_stacks = true;
		AUTO_FREE char *kept = text_of(trial.trace, options);
		EXPECT_TEXT(kept, over);

		options.budget_bytes = 1;
		AUTO_FREE char *dropped = text_of(trial.trace, options);
		vec_foreach (thread, &trial.trace->threads)
			vec_foreach (span, &thread->spans)
				if (span_kind(trial.trace, span)->state == SPAN_RUNNING)
					span->other = 0;
		options.may_drop_lent_stacks = false;
		AUTO_FREE char *never_lent = text_of(trial.trace, options);
		EXPECT_TEXT(dropped, never_lent);
		changed += strcmp(dropped, least) != 0;
	}
	CU_ASSERT(changed >= 3);
}

TEST(the_budget_counts_the_text_as_it_is_printed_in_its_unit)
{
	CLEANUP(trial_deinit) struct trial trial;
	trial_init(&trial, 1, (struct trial_size){ 24, 600, 0 });
	/* In this unit, the lines that last one tick are left out. */
	struct chain_options options = { .keep_repeats = true, .unit_ns = 2 * HISTORY_TICK_NS };
	struct chains *whole = chains_build(trial.trace, &options);
	AUTO_FREE char *text = history_text(whole, options.unit_ns);
	chains_destroy(whole);
	for (unsigned lacking = 0; lacking < 2; lacking++) {
		options.budget_bytes = strlen(text) - lacking;
		struct chains *chains = chains_build(trial.trace, &options);
		EXPECT_NUMBER(chains->shortened_ns > 0, lacking);
		chains_destroy(chains);
	}
}

TEST(the_note_gives_the_share_of_time_and_never_rounds_to_none_or_all)
{
	const struct {
		uint64_t shortened_ns;
		const char *start;
	} cases[] = { { 1, "under 0.1% of" },
		      { 25000, "25% of" },
		      { 99999, "99.9% of" },
		      { 100000, "100% of" } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *note = chains_budget_note(&(struct chains){
			.total_ns = 100000, .shortened_ns = cases[i].shortened_ns });
		note[strlen(cases[i].start)] = '\0';
		EXPECT_TEXT(note, cases[i].start);
	}
	CU_ASSERT_PTR_NULL(chains_budget_note(&(struct chains){ .total_ns = 5 }));
}

TEST(heavy_lines_are_found_among_many_times_more_light_ones_than_there_are_entries)
{
	CLEANUP(heavy_lines_deinit) struct heavy_lines lines;
	heavy_lines_init(&lines, 256);
	/*
	 * Lines 1, 2 and 3 come last, in the same small shares as the rest: 1%, 2% and 3% of all.
	 */
	for (uint32_t i = 0; i < 100000; i++) {
		uint32_t line = i < 94000 ? 10 + i : i < 95000 ? 1 : i < 97000 ? 2 : 3;
		heavy_lines_add(&lines,
				(struct heavy_line){ .hash = hash_bytes(&line, sizeof(line)),
						     .ns = 7,
						     .shortened = line });
	}
	REQUIRE(heavy_lines_rank(&lines, 100) == 3);
	for (uint32_t place = 0; place < 3; place++) {
		EXPECT_NUMBER(lines.entries[place].shortened, 3 - place);
		CU_ASSERT(lines.entries[place].ns <= (uint64_t)(3 - place) * 7000);
	}
}
