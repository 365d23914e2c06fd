#include "collectors/blocked/sums.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/map.h"

/* A waker can be quicker than the thread that it wakes is to fall asleep. */
#define EARLY_WAKE_NS NS_PER_MS

struct thread {
	struct sums_party self;
	bool target;
	bool waiting;        /* in a wait that may count */
	uint64_t since_ns;   /* when it began */
	uint64_t counted_ns; /* up to when it is in the rows */
	uint64_t woken_ns;   /* of the last wake, or 0 */
	struct sums_row row;
};

struct sums {
	struct sums_rules rules;
	struct map threads;
	bool lossy; /* since the last cut: an open wait may have ended unseen */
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

static struct thread *find_target(const struct sums *sums, uint32_t id)
{
	struct thread *thread = map_get_pointer(&sums->threads, id);
	return thread && (thread->target || thread->waiting) ? thread : NULL;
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
	if (thread->row.ending == SUMS_NOT_WOKEN)
		thread->row.ending = SUMS_WAKER_UNKNOWN;
	count_until(sums, thread, time_ns);
	thread->waiting = false;
	thread->woken_ns = 0;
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

static void begin_wait(struct sums *sums, struct thread *thread, const struct capture_switch *event,
		       uint64_t time_ns)
{
	const struct sums_rules *rules = &sums->rules;
	bool preempted = event->state == 'R';
	thread->waiting = thread->target &&
			  (!rules->states || strchr(rules->states, event->state)) &&
			  !(preempted && rules->until_wake);
	thread->since_ns = thread->counted_ns = time_ns;
	thread->row.sleeper = thread->self;
	thread->row.sleeper.stacks = event->stacks;
	if (preempted || !thread->woken_ns || time_ns - thread->woken_ns > EARLY_WAKE_NS) {
		thread->row.waker = (struct sums_party){ 0 };
		thread->row.ending = preempted ? SUMS_PREEMPTED : SUMS_NOT_WOKEN;
	} else if (rules->until_wake) {
		thread->row.ending = SUMS_PREEMPTED; /* no sleep, unless another wake follows */
	}
	thread->woken_ns = preempted ? time_ns : 0;
}

static void on_switch(struct sums *sums, const struct capture_switch *event, uint64_t time_ns)
{
	struct thread *prev = find_target(sums, event->prev),
		      *next = find_target(sums, event->next);
	if (next && sums->rules.until_wake && next->row.ending == SUMS_PREEMPTED)
		next->waiting = false;
	if (next)
		end_wait(sums, next, time_ns);
	if (event->state == 'X') {
		free(map_get_pointer(&sums->threads, event->prev));
		map_remove(&sums->threads, event->prev);
	} else if (prev) {
		begin_wait(sums, prev, event, time_ns);
	}
}

static void on_wake(struct sums *sums, const struct capture_wake *event, uint64_t time_ns)
{
	struct thread *thread = find_target(sums, event->wakee);
	if (!thread || (thread->waiting && thread->woken_ns))
		return;
	const struct thread *waker = map_get_pointer(&sums->threads, event->waker);
	thread->row.waker = waker ? waker->self : (struct sums_party){ 0 };
	thread->row.waker.stacks = event->stacks;
	thread->row.ending = waker ? SUMS_WOKEN : SUMS_WOKEN_BY_INTERRUPT;
	if (event->flags & CAPTURE_WAKER_UNKNOWN)
		thread->row.ending = SUMS_WAKER_UNKNOWN;
	if (thread->waiting && sums->rules.until_wake)
		end_wait(sums, thread, time_ns);
	else
		thread->woken_ns = time_ns;
}

void sums_add(struct sums *sums, const struct capture_record *record)
{
	if (record->type == CAPTURE_SWITCH) {
		on_switch(sums, &record->sched_switch, record->time_ns);
	} else if (record->type == CAPTURE_WAKE) {
		on_wake(sums, &record->wake, record->time_ns);
	} else if (record->type == CAPTURE_THREAD) {
		on_thread(sums, &record->thread);
	} else if (record->type == CAPTURE_LOST) {
		struct thread *thread = find_target(sums, record->lost.thread);
		sums->lossy = true;
		if (thread)
			*thread = (struct thread){ .self = thread->self, .target = thread->target };
	}
}

void sums_cut(struct sums *sums, uint64_t time_ns, bool last)
{
	map_foreach (entry, &sums->threads) {
		struct thread *thread = entry->pointer;
		/* Only its end tells whether a wait stays under the limit, or who wakes it. */
		bool undecided = sums->lossy || sums->rules.max_ns != UINT64_MAX ||
				 (sums->rules.by_waker && thread->row.ending == SUMS_NOT_WOKEN);
		bool no_sleep = sums->rules.until_wake && thread->row.ending == SUMS_PREEMPTED;
		if ((last || !undecided) && !no_sleep)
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
