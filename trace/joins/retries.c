#include "trace/joins/retries.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/like_stacks.h"

/* Between two tries a thread runs for at most this long, and a quarter of the sleep before. */
#define LONGEST_RETRY_NS NS_PER_MS
#define SURE_RETRY_NS (50 * NS_PER_US)

enum {
	/*
	 * Each try can cost a cut in every thread ahead of it in a queue. If tries times threads
	 * exceed this, the sleeps of each wait are moved together, and cost nothing.
	 */
	MOST_CUTS = 4 << 20,
	FUTEX_PAIR_SIZE = 8, /* the waiters of a glibc condition alternate between two words */
};

/* The indexes of the first and the last sleep of one wait. */
struct tries {
	uint32_t thread, first, last;
};

struct search {
	struct joiner *joiner;
	struct like_stacks places;
	struct stack_test naps;
	VEC(struct tries) waits;
	uint64_t retries, retrying_threads;
};

static bool has_same_object(const struct trace *trace, const struct span_kind *a,
			    const struct span_kind *b)
{
	const struct trace_object *x = &trace->objects.items[a->object],
				  *y = &trace->objects.items[b->object];
	return a->object == b->object ||
	       (object_is_futex(x) && object_is_futex(y) &&
		x->address / FUTEX_PAIR_SIZE == y->address / FUTEX_PAIR_SIZE);
}

static bool is_interrupted(struct joiner *joiner, const struct span_kind *sleep)
{
	return joiner_is_timed_out(joiner, sleep) || joiner_is_signalled(joiner, sleep);
}

/* A try whose wake, or whose whole sleep, was not seen shows by lasting as long as the last. */
static bool is_missed_try(const struct span_kind *kind, uint64_t ns, uint64_t try_ns)
{
	return (kind->end == CHAIN_END_WAKER_UNKNOWN || kind->state == SPAN_UNTRACED) &&
	       ns > try_ns - try_ns / 4 && ns < try_ns + try_ns / 4;
}

/*
 * Returns the index of the sleep that tries the one at `index` again, or 0. `try_ns` is the length
 * of this wait's latest try that was seen to be interrupted, or 0.
 */
static size_t find_retry(struct search *search, const struct thread *thread, size_t index,
			 uint64_t *try_ns)
{
	const struct trace *trace = search->joiner->trace;
	const struct span *sleep = &thread->spans.items[index];
	const struct span_kind *kind = span_kind(trace, sleep);
	uint64_t slept_ns = span_end_ns(thread, sleep) - sleep->start_ns;
	if (!kind->stack || kind->flags & SPAN_UNENDED)
		return 0;
	if (is_interrupted(search->joiner, kind))
		*try_ns = slept_ns;
	else if (!is_missed_try(kind, slept_ns, *try_ns))
		return 0;
	uint64_t running_ns = 0;
	for (size_t i = index + 1; i < thread->spans.count && i < index + SPANS_TO_NEXT_SLEEP;
	     i++) {
		const struct span *span = &thread->spans.items[i];
		const struct span_kind *next = span_kind(trace, span);
		uint64_t ns = span_end_ns(thread, span) - span->start_ns;
		if (next->state == SPAN_RUNNING ||
		    (next->state == SPAN_UNTRACED && !is_missed_try(next, ns, *try_ns)))
			running_ns += ns;
		if (next->state != SPAN_ASLEEP)
			continue;
		/* A program that polls a lock may read the file before each try. */
		bool is_retry = (!(next->flags & SPAN_AFTER_WORK) ||
				 kind->flags & next->flags & SPAN_POLLS_LOCK) &&
				running_ns <= LONGEST_RETRY_NS &&
				running_ns <= SURE_RETRY_NS + slept_ns / 4 &&
				has_same_object(trace, kind, next) &&
				like_stacks_get(&search->places, kind->stack) ==
					like_stacks_get(&search->places, next->stack);
		return is_retry ? i : 0;
	}
	return 0;
}

static void find_waits(struct search *search, uint32_t id)
{
	const struct thread *thread = &search->joiner->trace->threads.items[id];
	size_t known = search->waits.count;
	for (size_t first = 0, last; first < thread->spans.count; first = last + 1) {
		last = first;
		if (!joiner_is_sleep(search->joiner, &thread->spans.items[first]))
			continue;
		uint64_t try_ns = 0;
		for (size_t next; (next = find_retry(search, thread, last, &try_ns)); last = next)
			search->retries++;
		if (last > first)
			vec_push(&search->waits, (struct tries){ id, first, last });
	}
	search->retrying_threads += search->waits.count > known;
}

/* Whether what ended the last try explains the others too. Nothing but its time can end a nap, and
 * a lock's owner tells more than a wake that was missed. */
static bool has_ender(struct search *search, const struct span_kind *last)
{
	return !(last->flags & (SPAN_UNENDED | SPAN_POLLS_LOCK)) &&
	       !(last->owner_tid && last->end == CHAIN_END_WAKER_UNKNOWN) &&
	       !joiner_is_timed_out(search->joiner, last) &&
	       !stack_test_passes(&search->naps, last->stack);
}

/* Moves all that the thread did between its tries to the start of the wait. */
static void move_sleeps_together(struct joiner *joiner, struct thread *thread, struct tries tries,
				 struct sample **sample)
{
	const struct sample *end = thread->samples.items + thread->samples.count;
	uint64_t slept_ns = 0;
	for (size_t i = tries.first; i <= tries.last; i++) {
		struct span *span = &thread->spans.items[i];
		uint64_t ns = span_end_ns(thread, span) - span->start_ns;
		span->start_ns -= slept_ns;
		for (; *sample < end && (*sample)->span <= i; ++*sample)
			(*sample)->time_ns -= (*sample)->span == i ? slept_ns : 0;
		slept_ns += joiner_is_sleep(joiner, span) ? ns : 0;
	}
}

static void join_wait(struct search *search, struct tries tries)
{
	struct joiner *joiner = search->joiner;
	struct trace *trace = joiner->trace;
	struct thread *thread = &trace->threads.items[tries.thread];
	struct span *spans = thread->spans.items;
	struct span_kind last = *span_kind(trace, &spans[tries.last]);
	bool is_ended = has_ender(search, &last);
	/* The owner of a runtime's lock is looked up only now and then. */
	for (uint32_t i = tries.last;
	     i-- > tries.first && !last.owner_tid && last.flags & SPAN_UNENDED;)
		last.owner_tid = span_kind(trace, &spans[i])->owner_tid;
	/* With no ender and no lock, they stay the separate sleeps of a ticker. */
	bool is_one_wait = is_ended || last.owner_tid || last.flags & SPAN_POLLS_LOCK;
	if (is_one_wait)
		vec_push(&thread->joined_waits,
			 (struct interval){ spans[tries.first].start_ns,
					    span_end_ns(thread, &spans[tries.last]) });
	for (uint32_t i = tries.first; i <= tries.last; i++) {
		struct span_kind kind = *span_kind(trace, &spans[i]);
		if (kind.state != SPAN_ASLEEP)
			continue;
		kind.flags |= (is_one_wait ? SPAN_JOINED : 0) | (last.flags & SPAN_UNENDED);
		if (last.flags & SPAN_UNENDED)
			kind.owner_tid = kind.owner_tid ?: last.owner_tid;
		if (is_ended) {
			kind.end = last.end;
			kind.wake_stack = last.wake_stack;
			kind.waker_name = last.waker_name;
			spans[i].other = spans[tries.last].other;
		}
		spans[i].kind = trace_add_kind(trace, &kind);
		if (is_ended && i < tries.last && last.end == CHAIN_END_NONE)
			vec_push(&joiner->links, (struct new_link){ tries.thread, i });
	}
}

void retries_join(struct joiner *joiner)
{
	static const char *const napping[] = { "do_nanosleep", "hrtimer_nanosleep*", NULL };
	struct trace *trace = joiner->trace;
	struct search search = { joiner,
				 .places = { &trace->stacks, .likeness = LIKE_IN_USER_FRAMES },
				 .naps = { &trace->stacks, .patterns = napping } };
	for (uint32_t thread = 1; thread < trace->threads.count; thread++)
		find_waits(&search, thread);

	struct sample *sample = NULL;
	vec_foreach (tries, &search.waits) {
		struct thread *thread = &trace->threads.items[tries->thread];
		if (tries == search.waits.items || tries[-1].thread != tries->thread)
			sample = thread->samples.items;
		join_wait(&search, *tries);
		if (search.retries * search.retrying_threads > MOST_CUTS &&
		    span_has_waker(trace, &thread->spans.items[tries->last]) &&
		    has_ender(&search, span_kind(trace, &thread->spans.items[tries->last])))
			move_sleeps_together(joiner, thread, *tries, &sample);
	}
	like_stacks_deinit(&search.places);
	stack_test_deinit(&search.naps);
	vec_deinit(&search.waits);
}
