#include "explain/rules/handoffs.h"

#include "base/alloc.h"

enum {
	VOTES_PER_PLACE = 256, /* at most, spread evenly over its sleeps */
	OWN_VOTES = 3, /* a thread with so many is judged by them, and not with its siblings */
	LONGEST_QUEUE = 1024, /* a vote follows no more wakers than this */
	/* Two waits of one loop differ in depth by no more frames than this. */
	SAME_LOOP_DEPTH = 2,
};

/* Programs start their workers, and not the other way round. */
static bool was_started_by(const struct trace *trace, const struct thread *worker,
			   const struct thread *other)
{
	if (worker->pid == other->pid)
		return thread_is_first(other) ||
		       (worker->parent && &trace->threads.items[worker->parent] == other);
	const struct process *processes = trace->processes.by_id.items;
	uint32_t parent_pid = processes[processes[thread_process_at(worker, 0)].parent].pid;
	return other->pid &&
	       other->pid ==
		       (worker->parent ? trace->threads.items[worker->parent].pid : parent_pid);
}

static bool is_resting(struct idle_evidence *evidence, uint32_t thread, const struct span *span)
{
	enum wait_class class = idle_class_of(evidence, thread, span);
	return class == WAIT_ACCEPT || class == WAIT_FOR_WORK || class == WAIT_COMPLETION ||
	       idle_reads_requests(evidence, thread, span);
}

/* Judges one sleep that a thread ended, by what its waker was doing in the middle of that sleep. */
static bool votes_idle(struct idle_evidence *evidence, uint32_t id, const struct span *sleep)
{
	const struct trace *trace = evidence->trace;
	const struct sleep_places *places = &evidence->places;
	const struct thread *thread = &trace->threads.items[id];
	const struct visitor *visitor = sleep_places_visitor(places, id, sleep);
	const struct place *place = &places->places.items[visitor->place];
	uint64_t middle_ns = sleep->start_ns + span_ns(thread, sleep) / 2;

	/* Skip the wakers that slept in the same queue, to reach the thread that all waited for. */
	const struct span *span = sleep;
	uint32_t other = id;
	for (int i = 0; i < LONGEST_QUEUE && span && span_has_waker(trace, span) &&
			sleep_places_place(places, other, span) == place;
	     i++) {
		other = span->other;
		span = thread_span_at(&trace->threads.items[other], middle_ns);
	}
	/* Some of a pool's threads are never needed, while all that queue get their turn. */
	if (place->spare_threads && place->threads > 1)
		return true;
	/*
	 * If that thread sleeps here too at other times, they take turns as they would on a lock.
	 * The exception is when it slept here just then, until a timer or a device woke it.
	 */
	if (map_find(&places->visitor_by_place, map_pair(other, visitor->place)))
		return span && !span_has_waker(trace, span) &&
		       sleep_places_place(places, other, span) == place;
	if (span && is_resting(evidence, other, span))
		return true;

	/* Within a process, work comes from the threads that face its clients. */
	const struct thread *waker = &trace->threads.items[other];
	const struct thread_habits *wakers = &evidence->habits[other];
	bool is_same_process = waker->pid == thread->pid;
	if (is_same_process && (wakers->serves_connection || wakers->listens) &&
	    !evidence->habits[id].listens)
		return true;
	/*
	 * A server's housekeeping comes from a thread that waits on a condition until the next job
	 * is due.
	 */
	if (is_same_process && span && span_kind(trace, span)->end != CHAIN_END_NONE &&
	    idle_class_of(evidence, other, span) == WAIT_CONDITION &&
	    socket_roles_of(&evidence->roles, thread) & SOCKET_ROLE_SERVER)
		return true;
	if (is_same_process && thread_is_first(thread))
		return false;
	if (visitor->class == WAIT_PIPE_READ)
		return was_started_by(trace, thread, waker);
	return !place->many_objects && (place->threads > 1 || was_started_by(trace, thread, waker));
}

static void add_vote(struct votes *votes, bool is_idle, uint64_t ns)
{
	*(is_idle ? &votes->idle_ns : &votes->real_ns) += ns;
	votes->count++;
}

static void take_votes(struct idle_evidence *evidence)
{
	/* A signal can end any sleep, so such a wake is no evidence. */
	static const char *const signalling[] = { "signal_wake_up*", "complete_signal",
						  "zap_other_threads", NULL };
	const struct trace *trace = evidence->trace;
	CLEANUP(stack_test_deinit)
	struct stack_test signals = { .stacks = &trace->stacks, .patterns = signalling };
	trace_foreach_span (thread, span, trace) {
		if (!span_has_waker(trace, span))
			continue;
		uint32_t id = thread_id(trace, thread);
		struct visitor *visitor = sleep_places_visitor(&evidence->places, id, span);
		struct place *place = &evidence->places.places.items[visitor->place];
		if (!handoffs_has_class(visitor->class) ||
		    stack_test_passes(&signals, span_kind(trace, span)->wake_stack) ||
		    place->sleeps_seen++ % (place->woken_sleeps / VOTES_PER_PLACE + 1))
			continue;
		bool is_idle = votes_idle(evidence, id, span);
		add_vote(&place->votes, is_idle, span_ns(thread, span));
		add_vote(&visitor->votes, is_idle, span_ns(thread, span));
	}
}

/*
 * A thread has one place to which it returns between pieces of work. Its other waits lie inside
 * that work, and so deeper in its stack.
 */
static void keep_outermost_places(struct idle_evidence *evidence)
{
	struct sleep_places *places = &evidence->places;
	AUTO_FREE uint32_t *least_depths =
		xcalloc(evidence->trace->threads.count, sizeof(uint32_t));
	vec_foreach (visitor, &places->visitors) {
		uint32_t depth = places->places.items[visitor->place].depth,
			 *least = &least_depths[visitor->thread];
		if (visitor->is_idle && visitor->was_woken && depth > 1 &&
		    (!*least || depth < *least))
			*least = depth;
	}
	vec_foreach (visitor, &places->visitors) {
		uint32_t least = least_depths[visitor->thread];
		if (least && places->places.items[visitor->place].depth > least + SAME_LOOP_DEPTH)
			visitor->is_idle = false;
	}
}

void handoffs_judge(struct idle_evidence *evidence)
{
	struct sleep_places *places = &evidence->places;
	take_votes(evidence);
	vec_foreach (visitor, &places->visitors)
		places->places.items[visitor->place].is_inside_request |=
			evidence->habits[visitor->thread].serves_connection;
	vec_foreach (visitor, &places->visitors) {
		const struct place *place = &places->places.items[visitor->place];
		const struct thread_habits *habits = &evidence->habits[visitor->thread];
		struct votes votes =
			visitor->votes.count >= OWN_VOTES ? visitor->votes : place->votes;
		/*
		 * A thread that never woke shows no habits, but its siblings in the same place may.
		 */
		bool is_at_work = habits->serves_connection ||
				  (habits->has_known_rest && visitor->was_woken) ||
				  (place->is_inside_request && !visitor->was_woken);
		visitor->is_idle = handoffs_has_class(visitor->class) && !is_at_work &&
				   votes.idle_ns >= votes.real_ns;
	}
	keep_outermost_places(evidence);
}
