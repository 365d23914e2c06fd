/* Chains, and the folded text of the same chains, are drawn alike. */
#include "report/picture/painter.h"

#include "base/alloc.h"
#include "collapse/folded_writer.h"
#include "tests/unit/history.h"
#include "tests/unit/test.h"

/* Returns how many boxes of the lines stand for hops that were left out. */
static unsigned expect_same_lines(const struct profile *a, const struct profile *b,
				  const struct boxes *boxes)
{
	unsigned gaps = 0;
	EXPECT_NUMBER(profile_line_count(a), profile_line_count(b));
	for (uint32_t i = 0; i < profile_line_count(a) && i < profile_line_count(b); i++) {
		struct profile_line left = profile_line(a, i), right = profile_line(b, i);
		CU_ASSERT(left.value == right.value && left.count == right.count &&
			  memcmp(left.frames, right.frames, left.count * sizeof(*left.frames)) ==
				  0);
		for (size_t j = 0; j < left.count; j++)
			gaps += boxes_role(boxes, left.frames[j]) == BOX_MORE_WAITS;
	}
	return gaps;
}

static unsigned compare_painters(const struct chains *chains)
{
	CLEANUP(profile_deinit) struct profile folded = { 0 }, of_chains = { 0 }, of_text = { 0 };
	CLEANUP(buf_deinit) struct buf text = { 0 };
	vec_foreach (line, &chains->lines) {
		text.size = 0;
		folded_add_line(&text, chains, line);
		profile_add_text(&folded, text.data, text.size, (double)line->ns);
	}
	CLEANUP(folded_parts_deinit) struct folded_parts parts;
	folded_parts_init(&parts, &folded);
	line_index_vec all = { 0 };
	for (uint32_t i = 0; i < profile_line_count(&folded); i++)
		vec_push(&all, i);

	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	paint_chains(&of_chains, &boxes, chains, 0, BOX_SLEEP);
	paint_folded(&of_text, &boxes, &parts, &all, PAINT_FULL_CHAINS);
	vec_deinit(&all);
	CU_ASSERT(of_chains.total == (double)chains->total_ns);
	return expect_same_lines(&of_chains, &of_text, &boxes);
}

TEST(chains_get_the_boxes_that_their_folded_lines_get)
{
	unsigned gaps = 0;
	for (uint64_t round = 0; round < 120; round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, 2 + round % 23, 400, round % 3 * 5);
		struct trace *trace = history_trace(&history);
		struct chain_options options = { .view = round % VIEW_COUNT,
						 .brief = test_random(&seed, 2),
						 .tid = test_random(&seed, 2),
						 .depth = test_random(&seed, 4) ? 0 : 2,
						 .budget_bytes = test_random(&seed, 2) };
		struct chains *chains = chains_build(trace, &options);
		unsigned found = compare_painters(chains);
		CU_ASSERT((found > 0) == (chains->shortened_ns > 0));
		gaps += found;
		chains_destroy(chains);
		trace_destroy(trace);
	}
	CU_ASSERT(gaps > 0);
}
