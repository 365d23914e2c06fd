/* The critical path on random histories: against its literal model, and against the chains. */
#include "explain/analysis/critical_path.h"

#include <stdio.h>

#include "base/alloc.h"
#include "collapse/chains/far_ends.h"
#include "tests/unit/critical_path_model.h"
#include "tests/unit/history.h"
#include "tests/unit/test.h"

enum {
	MOST_THREADS = 9
};

enum doing {
	UNBORN,
	ON_CPU,
	READY,
	SLEEPING,
	GONE,
};

/* A family of processes that fork, exit and feed each other. Each has a CPU of its own. */
struct family {
	struct history *history;
	uint64_t *seed;
	unsigned tick;
	bool plain; /* it has no joins and no streams, and so gives the path no detours */
	enum doing doing[MOST_THREADS + 1];
};

static unsigned roll(struct family *family, unsigned sides)
{
	return test_random(family->seed, sides);
}

static void happen(struct family *family, struct happening happening)
{
	happening.tick = family->tick;
	vec_push(&family->history->happenings, happening);
}

/* Returns the first thread from `first` on that is doing that, or 0. */
static unsigned find(const struct family *family, enum doing doing, unsigned first)
{
	for (unsigned i = 0; i < family->history->threads; i++) {
		unsigned thread = 1 + (first + i) % family->history->threads;
		if (family->doing[thread] == doing)
			return thread;
	}
	return 0;
}

static void stop(struct family *family, unsigned thread, char state, enum doing doing)
{
	static const char *const stacks[] = { "|sk_wait_data", "|pipe_read", "|pipe_write",
					      "|futex_wait", "|do_wait" };
	/* A thread mostly waits in the same way, as a stage of a pipeline does. */
	unsigned choice = roll(family, 4) ? thread : roll(family, ARRAY_SIZE(stacks));
	const char *stack = stacks[family->plain ? 0 : choice % ARRAY_SIZE(stacks)];
	happen(family, (struct happening){ HAPPENS_SWITCH, 0, thread, 0, state, stack });
	family->doing[thread] = doing;
}

static void wake(struct family *family, unsigned waker, unsigned wakee, const char *stack)
{
	if (!wakee)
		return;
	enum happening_type type = family->doing[wakee] == UNBORN ? HAPPENS_FORK : HAPPENS_WAKE;
	happen(family, (struct happening){ type, 0, waker, wakee, 0, stack });
	family->doing[wakee] = READY;
}

static void act(struct family *family, unsigned thread)
{
	unsigned dice = roll(family, 100);
	if (family->doing[thread] == READY) {
		happen(family, (struct happening){ HAPPENS_SWITCH, 0, 0, thread, 'R', "" });
		family->doing[thread] = ON_CPU;
	} else if (family->doing[thread] == SLEEPING && dice < 10) {
		wake(family, 0, thread, "|asm_sysvec_timer;hrtimer_wakeup");
	} else if (family->doing[thread] != ON_CPU) {
		return;
	} else if (dice < 30) {
		stop(family, thread, 'S', SLEEPING);
	} else if (dice < 70) {
		wake(family, thread, find(family, SLEEPING, thread), "|try_to_wake_up");
	} else if (dice < 76) {
		stop(family, thread, 'R', READY);
	} else if (dice < 88) {
		wake(family, thread, find(family, UNBORN, 0), "|kernel_clone");
	} else if (thread > 1 && find(family, SLEEPING, 0)) {
		wake(family, thread, find(family, SLEEPING, 0), family->plain ? "" : "|do_exit");
		stop(family, thread, 'X', GONE);
	}
}

static void invent_family(struct history *history, uint64_t *seed, bool plain)
{
	*history = (struct history){ .origin = EVENTS_CAPTURE,
				     .threads = 2 + test_random(seed, MOST_THREADS - 1) };
	struct family family = { .history = history, .seed = seed, .tick = 7, .plain = plain };
	for (unsigned thread = 1; thread <= history->threads; thread++) {
		history->roles[thread] =
			thread == 1 || roll(&family, 6) ? ROLE_TARGET : ROLE_FOLLOWED;
		family.doing[thread] = thread == 1 || roll(&family, 2) ? READY : UNBORN;
		happen(&family, (struct happening){ HAPPENS_RENAME, 0, thread, 0, 0, "job" });
	}
	for (unsigned i = 0; i < 25 * history->threads; i++) {
		family.tick += roll(&family, 3);
		act(&family, 1 + roll(&family, history->threads));
	}
}

struct comparison {
	const struct trace *trace;
	uint32_t thread;
	uint64_t now_ns;
	model_path path;
	unsigned *detours;
	bool agrees;
};

static bool is_same(const struct critical_step *step, const model_path *path)
{
	if (path->count != step->waiter_count + 1 || vec_last(path)->thread != step->thread ||
	    vec_last(path)->span != step->span)
		return false;
	for (size_t i = 0; i < step->waiter_count; i++)
		if (step->waiters[i].thread != path->items[i].thread ||
		    step->waiters[i].span != path->items[i].span)
			return false;
	return true;
}

static void compare_step(void *context, const struct critical_step *step)
{
	struct comparison *comparison = context;
	comparison->agrees &= step->start_ns == comparison->now_ns && step->start_ns < step->end_ns;
	comparison->now_ns = step->end_ns;
	/* Nothing changes within a tick, so one moment of each stands for all of it. */
	for (uint64_t ns = step->start_ns; ns < step->end_ns;
	     ns += HISTORY_TICK_NS - ns % HISTORY_TICK_NS) {
		critical_path_model(comparison->trace, comparison->thread, ns, &comparison->path,
				    comparison->detours);
		comparison->agrees &= is_same(step, &comparison->path);
	}
}

/* Compares the path of one thread over the whole trace, and that of another over a part of it. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the model counts in `detours`. */
static void compare_with_model(const struct history *history, uint64_t round, unsigned *detours)
{
	struct trace *trace = history_trace(history);
	uint64_t seed = round, half_ns = (trace->end_ns - trace->start_ns) / 2;
	for (int part = 0; part < 2; part++) {
		uint64_t from_ns = trace->start_ns + (part ? test_random(&seed, half_ns + 1) : 0);
		uint64_t to_ns = part ? from_ns + half_ns : trace->end_ns;
		struct comparison comparison = {
			.trace = trace,
			.thread = part ? 1 + test_random(&seed, history->threads) : 1,
			.now_ns = from_ns,
			.detours = detours,
			.agrees = true
		};
		critical_path_walk(trace, comparison.thread, from_ns, to_ns, compare_step,
				   &comparison);
		EXPECT_NUMBER(comparison.now_ns, to_ns);
		CU_ASSERT(comparison.agrees);
		if (!comparison.agrees)
			printf("# the path differs from the model in round %u\n", (unsigned)round);
		vec_deinit(&comparison.path);
	}
	trace_destroy(trace);
}

TEST(the_path_is_the_models_in_families_that_fork_and_stream)
{
	unsigned detours[DETOUR_COUNT] = { 0 };
	for (uint64_t round = 0; round < 1500; round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		invent_family(&history, &seed, false);
		compare_with_model(&history, round, detours);
	}
	/* The histories must really exercise each rule. */
	for (enum detour detour = 0; detour < DETOUR_COUNT; detour++)
		CU_ASSERT(detours[detour] >= 100);
}

TEST(the_path_is_the_models_when_events_are_lost_or_made_up)
{
	unsigned detours[DETOUR_COUNT] = { 0 };
	for (uint64_t round = 0; round < 150; round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		history_invent(&history, &seed, 2 + round % 20, 300, round % 3 * 5);
		compare_with_model(&history, round, detours);
	}
	CU_ASSERT(detours[DETOUR_PIPELINE] >= 100);
}

struct end_totals {
	const struct trace *trace;
	uint64_t ns[CHAIN_END_COUNT];
};

/* The chains have a thread's waits, but not its own running, nor the time before it was traced. */
static void add_waiting_step(void *context, const struct critical_step *step)
{
	struct end_totals *totals = context;
	const struct span *own = step->waiter_count ? step->waiters[0].span : step->span;
	const struct span_kind *kind = own ? span_kind(totals->trace, own) : NULL;
	if (!kind || !(kind->flags & SPAN_TARGET) || kind->state == SPAN_RUNNING ||
	    kind->state == SPAN_UNTRACED)
		return;
	enum chain_end end =
		step->span ? span_kind(totals->trace, step->span)->end : CHAIN_END_UNTRACED;
	totals->ns[end] += step->end_ns - step->start_ns;
}

static uint32_t group_by_thread(void *context, uint32_t thread, const struct span *span)
{
	(void)context, (void)span;
	return thread;
}

TEST(without_joins_or_streams_the_path_ends_where_the_chains_do)
{
	uint64_t others_running_ns = 0;
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		CLEANUP(history_deinit) struct history history;
		invent_family(&history, &seed, true);
		struct trace *trace = history_trace(&history);
		AUTO_FREE bool *kernel_names = xcalloc(trace->names.count, sizeof(bool));
		far_end_vec ends = { 0 };
		far_ends_find(&ends, trace,
			      &(struct far_end_options){ .kernel_names = kernel_names,
							 .group_of = group_by_thread });
		for (uint32_t thread = 1; thread < trace->threads.count; thread++) {
			struct end_totals path = { .trace = trace }, chains = { 0 };
			critical_path_walk(trace, thread, trace->start_ns, trace->end_ns,
					   add_waiting_step, &path);
			vec_foreach (end, &ends)
				chains.ns[end->end] += end->group == thread ? end->ns : 0;
			for (enum chain_end end = 0; end < CHAIN_END_COUNT; end++)
				EXPECT_NUMBER(path.ns[end], chains.ns[end]);
			others_running_ns += path.ns[CHAIN_END_RUNNING];
		}
		vec_deinit(&ends);
		trace_destroy(trace);
	}
	CU_ASSERT(others_running_ns > 0);
}
