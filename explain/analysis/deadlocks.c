/*
 * A mutex's word names its owner, and the recorder reads it whenever a thread goes to sleep on one.
 * So each stuck thread points to at most one other, and a deadlock is a cycle of those pointers.
 */
#include "explain/analysis/deadlocks.h"

#include "base/alloc.h"
#include "base/map.h"
#include "explain/rules/sleeps.h"
#include "explain/rules/stack_test.h"

/* A thread's longest sleep on a mutex that no unlock ended. */
struct stuck {
	const struct span *sleep;
	uint32_t owner;        /* the stuck thread that holds the mutex, or 0 */
	uint32_t visited_from; /* the thread whose search for a cycle came here first */
};

struct search {
	const struct trace *trace;
	struct stack_test unlocks;
	struct stuck *stuck;                   /* by thread */
	struct interner mutexes;               /* gives an id to each process and address */
	VEC(uint64_t) unlocked_ns;             /* by mutex: when it was last seen to be unlocked */
	VEC(const struct span *) latest_sleep; /* by mutex: the last sleep that read its owner */
};

static uint32_t mutex_of(struct search *search, const struct thread *thread,
			 const struct span *sleep)
{
	const struct trace *trace = search->trace;
	uint64_t key[] = { thread->pid, sleep_object(trace, span_kind(trace, sleep))->address };
	return intern(&search->mutexes, key, sizeof(key));
}

static void note_sleep(struct search *search, const struct thread *thread, const struct span *sleep)
{
	const struct span_kind *kind = span_kind(search->trace, sleep);
	uint32_t mutex = mutex_of(search, thread, sleep);
	uint64_t *unlocked_ns = vec_slot(&search->unlocked_ns, mutex);
	const struct span **latest = vec_slot(&search->latest_sleep, mutex);
	if (kind->owner_tid && (!*latest || (*latest)->start_ns < sleep->start_ns))
		*latest = sleep;

	/* A wake that did not come from an unlock came from a signal. */
	bool killed = span_has_waker(search->trace, sleep) && kind->wake_stack &&
		      !stack_test_passes(&search->unlocks, kind->wake_stack);
	struct stuck *stuck = &search->stuck[thread_id(search->trace, thread)];
	if (kind->end == CHAIN_END_NEVER_WOKEN || killed) {
		if (!stuck->sleep || span_ns(thread, stuck->sleep) < span_ns(thread, sleep))
			stuck->sleep = sleep;
	} else if (kind->end != CHAIN_END_TIMER && *unlocked_ns < span_end_ns(thread, sleep)) {
		*unlocked_ns = span_end_ns(thread, sleep);
	}
}

/* The owner is read when a sleep begins, so it is still true only if no unlock has come since. */
static void find_owners(struct search *search)
{
	const struct trace *trace = search->trace;
	CLEANUP(map_deinit) struct map stuck_by_tid = { 0 };
	vec_foreach (thread, &trace->threads)
		if (search->stuck[thread_id(trace, thread)].sleep)
			map_slot(&stuck_by_tid, thread->tid)->value = thread_id(trace, thread);
	map_foreach (entry, &stuck_by_tid) {
		struct stuck *stuck = &search->stuck[entry->value];
		uint32_t mutex =
			mutex_of(search, &trace->threads.items[entry->value], stuck->sleep);
		const struct span *latest = search->latest_sleep.items[mutex];
		if (latest && latest->start_ns >= search->unlocked_ns.items[mutex])
			stuck->owner = map_get(&stuck_by_tid, span_kind(trace, latest)->owner_tid);
	}
}

static void add_cycle(deadlock_vec *deadlocks, const struct search *search, uint32_t first)
{
	struct deadlock deadlock = { .end_ns = UINT64_MAX };
	uint32_t id = first;
	do {
		const struct span *sleep = search->stuck[id].sleep;
		uint64_t end_ns = span_end_ns(&search->trace->threads.items[id], sleep);
		vec_push(&deadlock.threads, (struct deadlocked){ id, sleep });
		if (deadlock.start_ns < sleep->start_ns)
			deadlock.start_ns = sleep->start_ns;
		if (deadlock.end_ns > end_ns)
			deadlock.end_ns = end_ns;
		id = search->stuck[id].owner;
	} while (id != first);
	if (deadlock.start_ns < deadlock.end_ns)
		vec_push(deadlocks, deadlock);
	else
		vec_deinit(&deadlock.threads);
}

void deadlocks_find(deadlock_vec *deadlocks, const struct trace *trace)
{
	static const char *const unlocking[] = { "futex_wake*", "futex_unlock_pi", "do_futex",
						 NULL };
	struct search search = { .trace = trace,
				 .unlocks = { .stacks = &trace->stacks, .patterns = unlocking },
				 .stuck = xcalloc(trace->threads.count, sizeof(struct stuck)) };
	trace_foreach_span (thread, span, trace)
		if (span_is_sleep(trace, span) &&
		    object_is_futex(sleep_object(trace, span_kind(trace, span))))
			note_sleep(&search, thread, span);
	find_owners(&search);

	for (uint32_t from = 1; from < trace->threads.count; from++) {
		uint32_t id = from;
		for (; id && !search.stuck[id].visited_from; id = search.stuck[id].owner)
			search.stuck[id].visited_from = from;
		if (id && search.stuck[id].visited_from == from)
			add_cycle(deadlocks, &search, id);
	}
	stack_test_deinit(&search.unlocks);
	free(search.stuck);
	interner_deinit(&search.mutexes);
	vec_deinit(&search.unlocked_ns);
	vec_deinit(&search.latest_sleep);
}

void deadlocks_deinit(deadlock_vec *deadlocks)
{
	vec_foreach (deadlock, deadlocks)
		vec_deinit(&deadlock->threads);
	vec_deinit(deadlocks);
}
