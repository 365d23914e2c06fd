/* The sums of offcputime and its kin, on short histories of one sleeper and one waker. */
#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "collectors/blocked/sums.h"
#include "tests/unit/test.h"

enum {
	SLEEPER = 1,
	WAKER = 2
};

/*
 * One letter a millisecond: S, D or R switches the sleeper out, i switches it in, w is a wake by
 * the waker, t one by an interrupt, ! a loss, | a cut and . nothing. Returns each row's ending and
 * length.
 */
static const char *rows_of(struct sums_rules rules, const char *history, struct buf *text)
{
	rules.max_ns = rules.max_ns ?: UINT64_MAX;
	struct sums *sums = sums_create(&rules);
	sums_add(sums, &(struct capture_record){ CAPTURE_THREAD,
						 .thread = { SLEEPER, .role = CAPTURE_TARGET } });
	sums_add(sums, &(struct capture_record){ CAPTURE_THREAD, .thread = { .id = WAKER } });
	struct capture_record event = { .time_ns = NS_PER_S };
	for (const char *step = history; *step; step++, event.time_ns += NS_PER_MS) {
		event.type = strchr("wt", *step) ? CAPTURE_WAKE : CAPTURE_SWITCH;
		if (event.type == CAPTURE_WAKE)
			event.wake = (struct capture_wake){ .waker = *step == 'w' ? WAKER : 0,
							    .wakee = SLEEPER };
		else if (*step == 'i')
			event.sched_switch =
				(struct capture_switch){ .next = SLEEPER, .state = 'R' };
		else
			event.sched_switch =
				(struct capture_switch){ .prev = SLEEPER, .state = *step };
		if (*step == '!')
			event = (struct capture_record){ CAPTURE_LOST, event.time_ns,
							 .lost = { .thread = SLEEPER } };
		if (*step == '|')
			sums_cut(sums, event.time_ns, false);
		else if (*step != '.')
			sums_add(sums, &event);
	}
	sums_cut(sums, event.time_ns, true);

	static const char *const endings[] = { "woken", "irq", "preempted", "unknown", "open" };
	text->size = 0;
	for (size_t i = 0; i < sums_row_count(sums); i++) {
		uint64_t ns;
		enum sums_ending ending = sums_row(sums, i, &ns)->ending;
		buf_printf(text, "%s%s=%d", i ? " " : "", rules.by_waker ? endings[ending] : "all",
			   (int)(ns / NS_PER_MS));
	}
	sums_destroy(sums);
	return buf_string(text);
}

TEST(each_rule_counts_the_waits_that_it_should)
{
	const struct sums_rules wakers = { .by_waker = true };
	const struct sums_rules sleeps = { .by_waker = true, .until_wake = true };
	const struct {
		struct sums_rules rules;
		const char *history, *rows;
	} cases[] = {
		{ { 0 }, "S..w.iR.iD..", "all=10" },
		{ { .states = "D" }, "S..w.iR.iD..", "all=3" },
		{ { .min_ns = 3 * NS_PER_MS, .max_ns = 3 * NS_PER_MS }, "S...iS..iS.i", "all=3" },
		{ { 0 }, "S...!iS.i", "all=2" },
		{ wakers, "S..w.iStiR..iS.iS", "woken=5 irq=2 preempted=3 unknown=2 open=1" },
		{ sleeps, "S..w.iStiR..iS.iS", "woken=3 irq=1 unknown=2 open=1" },
		/* A wake just before the switch-out ends that sleep, unless another follows. */
		{ wakers, "iwS..i", "woken=3" },
		{ wakers, "iwS.ti", "irq=3" },
		{ wakers, "iw..S..i", "unknown=3" },
		{ sleeps, "iwS..i", "" },
		{ sleeps, "iwS.ti", "irq=2" },
		/* A sleep that a wake has ended counts, whatever is missing after the wake. */
		{ wakers, "S.w.!.i", "woken=2" },
		{ wakers, "S.w..S", "woken=2 open=1" },
		/* A cut does not give a sleep to an early wake, as a real one may follow. */
		{ wakers, "iwS.|ti", "irq=4" },
	};
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TEXT(rows_of(cases[i].rules, cases[i].history, &text), cases[i].rows);
}
