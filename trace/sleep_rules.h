/*
 * The rules of a sleep: how switches and wakes move one thread between running, waiting for a CPU
 * and sleeping. docs/folded-format.md states them for users.
 *
 * The rules need a few bytes for each thread and keep no history, so everything that times a sleep
 * can follow them: the trace's timelines, the live tools, the symbolizer and the drop-in for
 * stackcollapse-perf-sched.awk. Each calls one function here for each event, and does its own
 * accounting with the answer. Where one of them has to differ from a trace, its header says so.
 *
 * Two things make this more than a cycle of three states.
 *
 * A wake can be early. A thread announces that it will sleep, and only then leaves the CPU. A waker
 * on another CPU may act in between, so the events read "wake, switch-out to sleep, switch-in".
 * That thread never slept: it waited for a CPU. But a wake of a running thread may also be a stray
 * one, and the sleep real. So the sleep stands as a sleep until its switch-in shows that no other
 * wake came.
 *
 * A switch-in can be missing, as when perf watched only some threads. The thread is then next seen
 * doing something. If it had been woken, it is taken to have run from the wake. Otherwise nothing
 * is known of the time in between, and none is invented.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* A wake counts as early only if the switch-out follows within this time. */
#define SLEEP_EARLY_WAKE_NS NS_PER_MS

/* What a thread was doing during a span of time. */
enum span_state {
	SPAN_UNTRACED,
	SPAN_RUNNING,
	SPAN_RUNNABLE,
	SPAN_ASLEEP,
};

/* All zeroes is a thread of which nothing is known. Set it to that after lost events. */
struct sleep_state {
	uint64_t wake_ns; /* the time of the wake that made it runnable, or of the early wake */
	uint8_t now;      /* enum span_state */
	bool preempted;   /* it is runnable, and no wake made it so */
	bool woken_early; /* it was woken while running, and may have been switched out since */
};

/* The state letters are those of ps. Old kernels print 'x' for a dead thread. */
static inline bool sleep_letter_is_dead(char letter)
{
	return letter == 'X' || letter == 'Z' || letter == 'x';
}

/* What the thread has been doing since its last change of state, if no more wakes come. */
static inline enum span_state sleep_settled(const struct sleep_state *state)
{
	return state->now == SPAN_ASLEEP && state->woken_early ? SPAN_RUNNABLE : state->now;
}

/*
 * How much of an open wait counts if its switch-in turns out to be missing, or events were lost. A
 * sleep that a wake ended counts up to the time that this returns. For any other wait it returns 0.
 */
static inline uint64_t sleep_known_until_ns(const struct sleep_state *state)
{
	return state->now == SPAN_RUNNABLE && !state->preempted ? state->wake_ns : 0;
}

/* What it means, for the time since its last change of state, that a thread is seen on a CPU. */
enum sleep_sighting {
	SIGHTING_EXPECTED,   /* it was known to be running */
	SIGHTING_AFTER_WAKE, /* it had been woken, so it has been running for all that time */
	SIGHTING_AFTER_GAP,  /* that time is untraced */
};

/* For any event that the thread itself caused, such as a sample or its wake of another thread. */
static inline enum sleep_sighting sleep_seen_running(struct sleep_state *state)
{
	if (state->now == SPAN_RUNNING) {
		state->woken_early = false;
		return SIGHTING_EXPECTED;
	}
	bool woken = sleep_settled(state) == SPAN_RUNNABLE && !state->preempted;
	*state = (struct sleep_state){ .now = SPAN_RUNNING };
	return woken ? SIGHTING_AFTER_WAKE : SIGHTING_AFTER_GAP;
}

/* A switch-out is a sighting too. Afterwards a dead thread is SPAN_UNTRACED. */
static inline enum sleep_sighting sleep_switch_out(struct sleep_state *state, uint64_t time_ns,
						   char letter)
{
	bool woken_early = state->now == SPAN_RUNNING && state->woken_early &&
			   time_ns - state->wake_ns <= SLEEP_EARLY_WAKE_NS;
	enum sleep_sighting sighting = sleep_seen_running(state);
	if (letter == 'R') {
		state->now = SPAN_RUNNABLE;
		state->preempted = true;
	} else if (sleep_letter_is_dead(letter)) {
		state->now = SPAN_UNTRACED;
	} else {
		state->now = SPAN_ASLEEP;
		state->woken_early = woken_early;
	}
	return sighting;
}

/*
 * Returns what the thread did from its last change of state until now. SPAN_ASLEEP means that the
 * wake was not seen. The time between two switch-ins is SPAN_UNTRACED.
 */
static inline enum span_state sleep_switch_in(struct sleep_state *state)
{
	enum span_state ended = state->now == SPAN_RUNNING ? SPAN_UNTRACED : sleep_settled(state);
	*state = (struct sleep_state){ .now = SPAN_RUNNING };
	return ended;
}

enum sleep_wake_effect {
	WAKE_IGNORED,
	WAKE_ENDS_SLEEP,
	WAKE_MAY_BE_EARLY,
};

/* For a wake of this thread. `by_itself` says that the wake happened in its own context. */
static inline enum sleep_wake_effect sleep_wake(struct sleep_state *state, uint64_t time_ns,
						bool by_itself)
{
	if (state->now == SPAN_ASLEEP) {
		*state = (struct sleep_state){ .now = SPAN_RUNNABLE, .wake_ns = time_ns };
		return WAKE_ENDS_SLEEP;
	}
	if (state->now != SPAN_RUNNING || by_itself)
		return WAKE_IGNORED;
	state->woken_early = true;
	state->wake_ns = time_ns;
	return WAKE_MAY_BE_EARLY;
}
