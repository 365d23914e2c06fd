#include "collectors/blocked/tally.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/map.h"

/* A waker can be quicker than the thread that it wakes is to fall asleep. */
#define EARLY_WAKE_NS NS_PER_MS

struct thread {
	struct tally_party self;
	bool target;
	bool waiting;        /* in a wait that may count */
	uint64_t since_ns;   /* when it began */
	uint64_t counted_ns; /* up to when it is in the rows */
	uint64_t woken_ns;   /* of the last wake, or 0 */
	struct tally_row row;
};

struct tally {
	struct tally_rules rules;
	struct map threads;
	bool lossy; /* since the last cut: an open wait may have ended unseen */
	struct interner rows;
	VEC(uint64_t) totals_ns; /* by row */
};

struct tally *tally_create(const struct tally_rules *rules)
{
	struct tally *tally = xmalloc(sizeof(*tally));
	*tally = (struct tally){ .rules = *rules };
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	map_foreach (entry, &tally->threads)
		free(entry->pointer);
	map_deinit(&tally->threads);
	tally_clear_rows(tally);
	free(tally);
}

static struct thread *find_target(const struct tally *tally, uint32_t id)
{
	struct thread *thread = map_get_pointer(&tally->threads, id);
	return thread && (thread->target || thread->waiting) ? thread : NULL;
}

static void count_until(struct tally *tally, struct thread *thread, uint64_t time_ns)
{
	uint64_t length_ns = time_ns - thread->since_ns;
	if (!thread->waiting || time_ns <= thread->counted_ns || length_ns < tally->rules.min_ns ||
	    length_ns > tally->rules.max_ns)
		return;
	struct tally_row row = { .sleeper = thread->row.sleeper };
	if (tally->rules.by_waker)
		row = thread->row;
	uint32_t id = intern(&tally->rows, &row, sizeof(row));
	*vec_slot(&tally->totals_ns, id - 1) += time_ns - thread->counted_ns;
	thread->counted_ns = time_ns;
}

static void end_wait(struct tally *tally, struct thread *thread, uint64_t time_ns)
{
	if (thread->row.ending == TALLY_NOT_WOKEN)
		thread->row.ending = TALLY_WAKER_UNKNOWN;
	count_until(tally, thread, time_ns);
	thread->waiting = false;
	thread->woken_ns = 0;
}

static void on_thread(struct tally *tally, const struct capture_thread *record)
{
	struct map_entry *entry = map_slot(&tally->threads, record->id);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct thread));
	struct thread *thread = entry->pointer;
	thread->self.name = record->name;
	thread->self.pid = tally->rules.by_id ? record->pid : 0;
	thread->self.tid = tally->rules.by_id ? record->tid : 0;
	thread->target = record->role == CAPTURE_TARGET;
}

static void begin_wait(struct tally *tally, struct thread *thread,
		       const struct capture_switch *event, uint64_t time_ns)
{
	const struct tally_rules *rules = &tally->rules;
	bool preempted = event->state == 'R';
	thread->waiting = thread->target &&
			  (!rules->states || strchr(rules->states, event->state)) &&
			  !(preempted && rules->until_wake);
	thread->since_ns = thread->counted_ns = time_ns;
	thread->row.sleeper = thread->self;
	thread->row.sleeper.stacks = event->stacks;
	if (preempted || !thread->woken_ns || time_ns - thread->woken_ns > EARLY_WAKE_NS) {
		thread->row.waker = (struct tally_party){ 0 };
		thread->row.ending = preempted ? TALLY_PREEMPTED : TALLY_NOT_WOKEN;
	} else if (rules->until_wake) {
		thread->row.ending = TALLY_PREEMPTED; /* no sleep, unless another wake follows */
	}
	thread->woken_ns = preempted ? time_ns : 0;
}

static void on_switch(struct tally *tally, const struct capture_switch *event, uint64_t time_ns)
{
	struct thread *prev = find_target(tally, event->prev),
		      *next = find_target(tally, event->next);
	if (next && tally->rules.until_wake && next->row.ending == TALLY_PREEMPTED)
		next->waiting = false;
	if (next)
		end_wait(tally, next, time_ns);
	if (event->state == 'X') {
		free(map_get_pointer(&tally->threads, event->prev));
		map_remove(&tally->threads, event->prev);
	} else if (prev) {
		begin_wait(tally, prev, event, time_ns);
	}
}

static void on_wake(struct tally *tally, const struct capture_wake *event, uint64_t time_ns)
{
	struct thread *thread = find_target(tally, event->wakee);
	if (!thread || (thread->waiting && thread->woken_ns))
		return;
	const struct thread *waker = map_get_pointer(&tally->threads, event->waker);
	thread->row.waker = waker ? waker->self : (struct tally_party){ 0 };
	thread->row.waker.stacks = event->stacks;
	thread->row.ending = waker ? TALLY_WOKEN : TALLY_WOKEN_BY_INTERRUPT;
	if (event->flags & CAPTURE_WAKER_UNKNOWN)
		thread->row.ending = TALLY_WAKER_UNKNOWN;
	if (thread->waiting && tally->rules.until_wake)
		end_wait(tally, thread, time_ns);
	else
		thread->woken_ns = time_ns;
}

void tally_add(struct tally *tally, const struct capture_record *record)
{
	if (record->type == CAPTURE_SWITCH) {
		on_switch(tally, &record->sched_switch, record->time_ns);
	} else if (record->type == CAPTURE_WAKE) {
		on_wake(tally, &record->wake, record->time_ns);
	} else if (record->type == CAPTURE_THREAD) {
		on_thread(tally, &record->thread);
	} else if (record->type == CAPTURE_LOST) {
		struct thread *thread = find_target(tally, record->lost.thread);
		tally->lossy = true;
		if (thread)
			*thread = (struct thread){ .self = thread->self, .target = thread->target };
	}
}

void tally_cut(struct tally *tally, uint64_t time_ns, bool last)
{
	map_foreach (entry, &tally->threads) {
		struct thread *thread = entry->pointer;
		/* Only its end tells whether a wait stays under the limit, or who wakes it. */
		bool undecided = tally->lossy || tally->rules.max_ns != UINT64_MAX ||
				 (tally->rules.by_waker && thread->row.ending == TALLY_NOT_WOKEN);
		bool no_sleep = tally->rules.until_wake && thread->row.ending == TALLY_PREEMPTED;
		if ((last || !undecided) && !no_sleep)
			count_until(tally, thread, time_ns);
	}
	tally->lossy = false;
}

size_t tally_row_count(const struct tally *tally)
{
	return tally->totals_ns.count;
}

const struct tally_row *tally_row(const struct tally *tally, size_t index, uint64_t *ns)
{
	*ns = tally->totals_ns.items[index];
	return interned_data(&tally->rows, index + 1);
}

void tally_clear_rows(struct tally *tally)
{
	interner_deinit(&tally->rows);
	vec_deinit(&tally->totals_ns);
}

size_t tally_memory(const struct tally *tally)
{
	return 2 * (tally->rows.stored_size + tally->threads.count * sizeof(struct thread));
}
