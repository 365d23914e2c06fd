#include "collectors/blocked/sums.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "trace/sleep_rules.h"

struct thread {
	struct sums_party self;
	bool target;
	struct sleep_state sleep;
	bool waiting;        /* it is in a wait that the rules may count */
	uint64_t since_ns;   /* when that wait began */
	uint64_t counted_ns; /* the time up to which that wait is in the rows already */
	struct sums_row row; /* the row that it goes to, as far as that is known */
};

struct sums {
	struct sums_rules rules;
	struct map threads; /* only the living ones */
	bool lossy; /* events were lost since the last cut, so an open wait may have ended unseen */
	struct interner rows;
	VEC(uint64_t) totals_ns; /* by row */
};

struct sums *sums_create(const struct sums_rules *rules)
{
	struct sums *sums = xmalloc(sizeof(*sums));
	*sums = (struct sums){ .rules = *rules };
	return sums;
}

void sums_destroy(struct sums *sums)
{
	if (!sums)
		return;
	map_foreach (entry, &sums->threads)
		free(entry->pointer);
	map_deinit(&sums->threads);
	sums_clear_rows(sums);
	free(sums);
}

/* Native stacks that give one runtime stack share a row. */
static struct capture_stacks shown_stacks(struct capture_stacks stacks)
{
	return (struct capture_stacks){ .kernel = stacks.kernel,
					.user = capture_user_stack(stacks, false) };
}

static void count_until(struct sums *sums, struct thread *thread, uint64_t time_ns)
{
	uint64_t length_ns = time_ns - thread->since_ns;
	if (!thread->waiting || time_ns <= thread->counted_ns || length_ns < sums->rules.min_ns ||
	    length_ns > sums->rules.max_ns)
		return;
	struct sums_row row = { .sleeper = thread->row.sleeper };
	if (sums->rules.by_waker)
		row = thread->row;
	uint32_t id = intern(&sums->rows, &row, sizeof(row));
	*vec_slot(&sums->totals_ns, id - 1) += time_ns - thread->counted_ns;
	thread->counted_ns = time_ns;
}

static void end_wait(struct sums *sums, struct thread *thread, uint64_t time_ns)
{
	count_until(sums, thread, time_ns);
	thread->waiting = false;
}

/* Ends the thread's wait, if it has one whose switch-in was not seen. */
static void abandon_wait(struct sums *sums, struct thread *thread)
{
	if (thread->waiting)
		end_wait(sums, thread, sleep_known_until_ns(&thread->sleep));
}

static void on_thread(struct sums *sums, const struct capture_thread *record)
{
	struct map_entry *entry = map_slot(&sums->threads, record->id);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct thread));
	struct thread *thread = entry->pointer;
	thread->self.name = record->name;
	thread->self.pid = sums->rules.by_id ? record->pid : 0;
	thread->self.tid = sums->rules.by_id ? record->tid : 0;
	thread->target = record->role == CAPTURE_TARGET;
}

static void switch_out(struct sums *sums, struct thread *thread, const struct capture_switch *event,
		       uint64_t time_ns)
{
	abandon_wait(sums, thread);
	sleep_switch_out(&thread->sleep, time_ns, event->state);
	const char *states = sums->rules.states;
	thread->waiting = thread->target && (!states || strchr(states, event->state));
	thread->since_ns = thread->counted_ns = time_ns;
	thread->row.sleeper = thread->self;
	thread->row.sleeper.stacks = shown_stacks(event->stacks);
	/* After an early wake, the row has its waker already. */
	if (!thread->sleep.woken_early) {
		thread->row.waker = (struct sums_party){ 0 };
		thread->row.ending = thread->sleep.preempted ? SUMS_PREEMPTED : SUMS_NOT_WOKEN;
	}
}

/* Whether the rules count time that a thread spent in this state. */
static bool state_counts(const struct sums *sums, enum span_state state)
{
	return state == SPAN_ASLEEP || (state == SPAN_RUNNABLE && !sums->rules.until_wake);
}

static void switch_in(struct sums *sums, struct thread *thread, uint64_t time_ns)
{
	enum span_state ended = sleep_switch_in(&thread->sleep);
	if (ended == SPAN_ASLEEP)
		thread->row.ending = SUMS_WAKER_UNKNOWN;
	thread->waiting &= state_counts(sums, ended);
	end_wait(sums, thread, time_ns);
}

static void on_switch(struct sums *sums, const struct capture_switch *event, uint64_t time_ns)
{
	struct thread *prev = map_get_pointer(&sums->threads, event->prev);
	if (prev)
		switch_out(sums, prev, event, time_ns);
	if (prev && sleep_letter_is_dead(event->state)) {
		free(prev);
		map_remove(&sums->threads, event->prev);
	}
	struct thread *next = map_get_pointer(&sums->threads, event->next);
	if (next)
		switch_in(sums, next, time_ns);
}

static void on_wake(struct sums *sums, const struct capture_wake *event, uint64_t time_ns)
{
	struct thread *waker = map_get_pointer(&sums->threads, event->waker);
	if (waker && !(event->flags & CAPTURE_PAST)) {
		abandon_wait(sums, waker);
		sleep_seen_running(&waker->sleep);
	}
	struct thread *thread = map_get_pointer(&sums->threads, event->wakee);
	if (!thread)
		return;
	enum sleep_wake_effect effect = sleep_wake(&thread->sleep, time_ns, thread == waker);
	if (effect == WAKE_IGNORED)
		return;
	thread->row.waker = waker ? waker->self : (struct sums_party){ 0 };
	thread->row.waker.stacks = shown_stacks(event->stacks);
	thread->row.ending = waker ? SUMS_WOKEN : SUMS_WOKEN_BY_INTERRUPT;
	if (event->flags & CAPTURE_WAKER_UNKNOWN)
		thread->row.ending = SUMS_WAKER_UNKNOWN;
	if (effect == WAKE_ENDS_SLEEP && sums->rules.until_wake)
		end_wait(sums, thread, time_ns);
}

static void on_lost(struct sums *sums, const struct capture_lost *lost)
{
	sums->lossy = true;
	struct thread *thread = map_get_pointer(&sums->threads, lost->thread);
	if (thread) {
		abandon_wait(sums, thread);
		thread->sleep = (struct sleep_state){ 0 };
	}
}

void sums_add(struct sums *sums, const struct capture_record *record)
{
	if (record->type == CAPTURE_SWITCH)
		on_switch(sums, &record->sched_switch, record->time_ns);
	else if (record->type == CAPTURE_WAKE)
		on_wake(sums, &record->wake, record->time_ns);
	else if (record->type == CAPTURE_THREAD)
		on_thread(sums, &record->thread);
	else if (record->type == CAPTURE_LOST)
		on_lost(sums, &record->lost);
}

void sums_cut(struct sums *sums, uint64_t time_ns, bool last)
{
	map_foreach (entry, &sums->threads) {
		struct thread *thread = entry->pointer;
		/*
		 * Only the end of a wait tells whether it stays under the limit, or who wakes it.
		 */
		bool undecided = sums->lossy || sums->rules.max_ns != UINT64_MAX ||
				 (sums->rules.by_waker && thread->sleep.now == SPAN_ASLEEP);
		if ((last || !undecided) && state_counts(sums, sleep_settled(&thread->sleep)))
			count_until(sums, thread, time_ns);
	}
	sums->lossy = false;
}

size_t sums_row_count(const struct sums *sums)
{
	return sums->totals_ns.count;
}

const struct sums_row *sums_row(const struct sums *sums, size_t index, uint64_t *ns)
{
	*ns = sums->totals_ns.items[index];
	return interned_data(&sums->rows, index + 1);
}

void sums_clear_rows(struct sums *sums)
{
	interner_deinit(&sums->rows);
	vec_deinit(&sums->totals_ns);
}

size_t sums_memory(const struct sums *sums)
{
	return 2 * (sums->rows.stored_size + sums->threads.count * sizeof(struct thread));
}
