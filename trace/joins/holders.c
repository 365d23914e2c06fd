#include "trace/joins/holders.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/joins/holder_finder.h"

/* A shorter cycle through anything but plain mutexes may have been about to time out. */
#define SHORTEST_DEADLOCK_NS (100 * NS_PER_MS)

enum {
	/* The search for circles visits no more spans than this. Later links are then left out. */
	MOST_VISITS = 50 << 20
};

/* A sleep with a holder. */
struct held {
	uint32_t thread, span;
	struct found_holder holder;
};

/* A thread's last wait, if it is stuck there behind one thread. */
struct stuck {
	uint32_t holder;
	struct interval time;
	bool is_on_mutex; /* and has no timeout that was seen */
	bool is_deadlocked;
	uint32_t visited_from; /* the thread whose search for a cycle came here first */
};

struct linker {
	struct joiner *joiner;
	struct trace *trace;
	VEC(struct held) sleeps;
	struct stuck *stuck;        /* by thread */
	uint64_t *awaited_until_ns; /* by thread: when the last sleep that leads to it ends */
	uint64_t visits;
};

void holders_deinit(struct holders *holders)
{
	map_deinit(&holders->hold_by_span);
	like_stacks_deinit(&holders->places);
}

static bool is_unexplained(struct joiner *joiner, const struct span_kind *sleep)
{
	return sleep->flags & SPAN_UNENDED || joiner_is_timed_out(joiner, sleep);
}

/* The call that failed before a thread's first sleep was not recorded, but the next try tells. */
static void take_in_first_sleep(struct holders *holders, const struct held_wait *wait, size_t index)
{
	struct trace *trace = holders->joiner->trace;
	struct span *spans = trace->threads.items[wait->thread].spans.items;
	while (index && span_kind(trace, &spans[index - 1])->state != SPAN_ASLEEP)
		index--;
	struct span *first = &spans[index ? index - 1 : 0];
	struct span_kind kind = *span_kind(trace, first);
	uint32_t stack =
		span_kind(trace, thread_span_at(&trace->threads.items[wait->thread], wait->time_ns))
			->stack;
	if (!index || first->start_ns != trace->start_ns || kind.end != CHAIN_END_TIMER ||
	    kind.flags & SPAN_POLLS_LOCK ||
	    like_stacks_get(&holders->places, kind.stack) !=
		    like_stacks_get(&holders->places, stack))
		return;
	kind.object = wait->lock_file;
	kind.flags |= SPAN_POLLS_LOCK;
	first->kind = trace_add_kind(trace, &kind);
	map_slot(&holders->hold_by_span, map_pair(wait->thread, first - spans))->value = wait->hold;
}

void holders_find_held_waits(struct holders *holders)
{
	struct trace *trace = holders->joiner->trace;
	holders->places = (struct like_stacks){ &trace->stacks, .likeness = LIKE_IN_USER_FRAMES };
	CLEANUP(map_deinit) struct map tid_by_hold = { 0 };
	vec_foreach (holder, &trace->holders)
		if (holder->tid)
			map_slot(&tid_by_hold, holder->hold)->value = holder->tid;
	vec_foreach (wait, &trace->held_waits) {
		struct thread *thread = &trace->threads.items[wait->thread];
		const struct span *found = thread_span_at(thread, wait->time_ns);
		if (!found || !joiner_is_sleep(holders->joiner, found))
			continue;
		size_t index = found - thread->spans.items;
		struct span_kind kind = *span_kind(trace, found);
		if (wait->lock_file) {
			/*
			 * A thread that gave up on the lock may have gone on to wait for something
			 * else.
			 */
			if (!is_unexplained(holders->joiner, &kind) ||
			    (kind.object && !object_is_futex(&trace->objects.items[kind.object])) ||
			    kind.owner_tid)
				continue;
			kind.object = wait->lock_file;
			kind.flags |= SPAN_POLLS_LOCK;
			thread->spans.items[index].kind = trace_add_kind(trace, &kind);
		} else if (!kind.owner_tid && object_is_futex(&trace->objects.items[kind.object])) {
			kind.owner_tid = map_get(&tid_by_hold, wait->hold);
			thread->spans.items[index].kind = trace_add_kind(trace, &kind);
		}
		map_slot(&holders->hold_by_span, map_pair(wait->thread, index))->value = wait->hold;
		if (wait->lock_file)
			take_in_first_sleep(holders, wait, index);
	}
}

/*
 * A lock that is polled may be released early in a sleep. So its holder only explains that sleep if
 * the next try finds the same one. `next` is the thread's next sleep that has a holder, or NULL.
 */
static void doubt_polled_holder(const struct trace *trace, struct held *held,
				const struct held *next)
{
	const struct thread *thread = &trace->threads.items[held->thread];
	const struct span *sleep = &thread->spans.items[held->span];
	const struct span_kind *kind = span_kind(trace, sleep);
	if (!(kind->flags & SPAN_POLLS_LOCK) || kind->end == CHAIN_END_NEVER_WOKEN)
		return;
	const struct span *after = sleep + 1, *end = thread->spans.items + thread->spans.count;
	while (after < end && span_kind(trace, after)->state != SPAN_ASLEEP)
		after++;
	if (!next || &thread->spans.items[next->span] != after ||
	    next->holder.thread != held->holder.thread)
		held->holder.is_exact = false;
}

static void find_held_sleeps(struct linker *linker, struct holders *holders)
{
	const struct trace *trace = linker->trace;
	struct holder_finder *finder = holder_finder_create(linker->joiner);
	for (uint32_t id = 1; id < trace->threads.count; id++) {
		const struct thread *thread = &trace->threads.items[id];
		size_t first = linker->sleeps.count;
		for (uint32_t i = 0; i < thread->spans.count; i++) {
			const struct span *span = &thread->spans.items[i];
			const struct span_kind *kind = span_kind(trace, span);
			if (kind->end == CHAIN_END_NONE)
				linker->awaited_until_ns[span->other] =
					MAX(linker->awaited_until_ns[span->other],
					    span_end_ns(thread, span));
			if (!joiner_is_sleep(linker->joiner, span) ||
			    !is_unexplained(linker->joiner, kind) ||
			    (linker->joiner->scope == JOIN_RETRIES &&
			     !joiner_is_timed_out(linker->joiner, kind)))
				continue;
			struct found_holder holder = holder_finder_find(
				finder, id, span, map_get(&holders->hold_by_span, map_pair(id, i)));
			if (holder.thread)
				vec_push(&linker->sleeps, (struct held){ id, i, holder });
		}
		for (size_t i = first; i < linker->sleeps.count; i++)
			doubt_polled_holder(
				trace, &linker->sleeps.items[i],
				i + 1 < linker->sleeps.count ? &linker->sleeps.items[i + 1] : NULL);
	}
	holder_finder_destroy(finder);
}

static void find_stuck_threads(struct linker *linker)
{
	vec_foreach (held, &linker->sleeps) {
		const struct thread *thread = &linker->trace->threads.items[held->thread];
		const struct span *sleep = &thread->spans.items[held->span];
		const struct span_kind *kind = span_kind(linker->trace, sleep);
		struct stuck *stuck = &linker->stuck[held->thread];
		if (!(kind->flags & SPAN_UNENDED) || !held->holder.is_exact)
			continue;
		if (stuck->holder != held->holder.thread)
			*stuck = (struct stuck){ held->holder.thread,
						 .time.start_ns = sleep->start_ns,
						 .is_on_mutex = true };
		stuck->time.end_ns = span_end_ns(thread, sleep);
		stuck->is_on_mutex &= kind->end == CHAIN_END_NEVER_WOKEN &&
				      object_is_futex(&linker->trace->objects.items[kind->object]);
	}
}

static void judge_cycle(struct stuck *stuck, uint32_t first)
{
	struct interval all = { 0, UINT64_MAX };
	bool is_on_mutexes = true;
	uint32_t id = first;
	do {
		all = (struct interval){ MAX(all.start_ns, stuck[id].time.start_ns),
					 MIN(all.end_ns, stuck[id].time.end_ns) };
		is_on_mutexes &= stuck[id].is_on_mutex;
	} while ((id = stuck[id].holder) != first);
	do
		stuck[id].is_deadlocked =
			all.start_ns + (is_on_mutexes ? 0 : SHORTEST_DEADLOCK_NS) < all.end_ns;
	while ((id = stuck[id].holder) != first);
}

/* Each stuck thread points to one other, and a deadlock is a cycle of those pointers. */
static void find_deadlocks(struct linker *linker)
{
	struct stuck *stuck = linker->stuck;
	for (uint32_t from = 1; from < linker->trace->threads.count; from++) {
		uint32_t id = from;
		for (; id && !stuck[id].visited_from; id = stuck[id].holder)
			stuck[id].visited_from = from;
		if (id && stuck[id].visited_from == from)
			judge_cycle(stuck, id);
	}
}

/* Whether the chain from `holder` reaches `waiter` at some moment of the interval. */
static bool may_lead_back(struct linker *linker, uint32_t waiter, uint32_t holder,
			  struct interval time)
{
	const struct trace *trace = linker->trace;
	if (holder != waiter && linker->awaited_until_ns[waiter] <= time.start_ns)
		return false;
	for (uint64_t now_ns = time.start_ns, until_ns; now_ns < time.end_ns; now_ns = until_ns) {
		until_ns = time.end_ns;
		for (uint32_t id = holder; id;) {
			if (id == waiter || ++linker->visits > MOST_VISITS)
				return true;
			const struct thread *thread = &trace->threads.items[id];
			const struct span *span = thread_span_at(thread, now_ns);
			if (span)
				until_ns = MIN(until_ns, span_end_ns(thread, span));
			id = span && span_has_waker(trace, span) ? span->other : 0;
		}
	}
	return false;
}

/* A holder that is not followed, or that ended early in the wait, is only named. */
static bool has_timeline_in(const struct thread *holder, struct interval time)
{
	return holder->spans.count &&
	       holder->end_ns + (time.end_ns - time.start_ns) / 10 >= time.end_ns;
}

static void link_sleep(struct linker *linker, const struct held *held)
{
	struct trace *trace = linker->trace;
	struct thread *thread = &trace->threads.items[held->thread];
	const struct thread *holder = &trace->threads.items[held->holder.thread];
	struct span *sleep = &thread->spans.items[held->span];
	struct span_kind kind = *span_kind(trace, sleep);
	struct interval time = { sleep->start_ns, span_end_ns(thread, sleep) };
	const struct stuck *stuck = &linker->stuck[held->thread];
	kind.flags |= SPAN_HELD;
	if (kind.end == CHAIN_END_NONE) {
		kind.end = CHAIN_END_TIMER;
		kind.waker_name = 0;
	}
	if (stuck->is_deadlocked && time.start_ns >= stuck->time.start_ns &&
	    time.end_ns <= stuck->time.end_ns) {
		kind.flags |= SPAN_DEADLOCKED;
	} else if (held->holder.is_exact && has_timeline_in(holder, time) &&
		   !may_lead_back(linker, held->thread, held->holder.thread, time)) {
		kind.end = CHAIN_END_NONE;
		kind.wake_stack = 0;
		kind.waker_name = thread_name_at(trace, holder, time.end_ns - 1);
		uint64_t *awaited_ns = &linker->awaited_until_ns[held->holder.thread];
		*awaited_ns = MAX(*awaited_ns, time.end_ns);
		vec_push(&linker->joiner->links, (struct new_link){ held->thread, held->span });
	}
	*sleep =
		(struct span){ sleep->start_ns, trace_add_kind(trace, &kind), held->holder.thread };
}

void holders_link(struct holders *holders)
{
	struct trace *trace = holders->joiner->trace;
	struct linker linker = { holders->joiner, trace,
				 .stuck = xcalloc(trace->threads.count, sizeof(struct stuck)),
				 .awaited_until_ns =
					 xcalloc(trace->threads.count, sizeof(uint64_t)) };
	find_held_sleeps(&linker, holders);
	find_stuck_threads(&linker);
	find_deadlocks(&linker);
	vec_foreach (held, &linker.sleeps)
		link_sleep(&linker, held);
	vec_deinit(&linker.sleeps);
	free(linker.stuck);
	free(linker.awaited_until_ns);
}
