/*
 * A wait is idle when it is where its thread returns between pieces of work. Where the stack does
 * not settle that, the rule looks at what the thread and its wakers did. In doubt, a wait is not
 * idle.
 *
 * idle_create() gathers the evidence in passes over the trace: which processes are servers and
 * which are clients, which sleeps share a place, how handoffs were ended, and whether anyone had to
 * wait for a timed sleep. It then judges every span, so that later questions only read.
 */
#include "explain/rules/idle.h"

#include "base/alloc.h"
#include "base/text.h"
#include "explain/rules/handoffs.h"
#include "explain/rules/idle_requests.h"

enum {
	SPANS_OF_WORK = 16, /* how far back from a wake to look for the waker's timed sleeps */
	/*
	 * Little goes on in a trace whose threads wait and run for less than this part of its
	 * length.
	 */
	STILL_ONE_IN = 10,
};

struct judge {
	struct idle_evidence evidence;
	bool only_naps; /* the only target is a thread that waits for little but its own timers */
};

static void find_habits(struct idle_evidence *evidence)
{
	const struct trace *trace = evidence->trace;
	trace_foreach_span (thread, span, trace) {
		if (!span_is_sleep(trace, span))
			continue;
		uint32_t id = thread_id(trace, thread);
		struct thread_habits *habits = &evidence->habits[id];
		const struct trace_object *object = sleep_object(trace, span_kind(trace, span));
		enum wait_class class = idle_class_of(evidence, id, span);
		habits->has_known_rest |= class == WAIT_FOR_WORK;
		if (idle_reads_requests(evidence, id, span) &&
		    object->socket.side == SOCKET_ACCEPTED)
			habits->serves_connection = true;
		else if (class == WAIT_ACCEPT || idle_reads_requests(evidence, id, span))
			habits->listens = true;
		else if (class == WAIT_POLL && !object->type && !habits->listens)
			habits->listens =
				socket_roles_of(&evidence->roles, thread) & SOCKET_ROLE_SERVER;
	}
}

/* Whether others had to wait for a good part of the timed sleeps in a place. */
static bool is_awaited(const struct place *place)
{
	return place->awaited_ns && place->awaited_ns >= place->timed_ns / 4;
}

static bool is_idle_connection(struct idle_evidence *evidence, const struct thread *thread,
			       const struct span *span)
{
	const struct trace *trace = evidence->trace;
	const struct span_kind *kind = span_kind(trace, span);
	if (kind->end == CHAIN_END_TIMER &&
	    is_awaited(sleep_places_place(&evidence->places, thread_id(trace, thread), span)))
		return false;
	enum socket_role role = socket_role_of_object(sleep_object(trace, kind));
	if (role != SOCKET_ROLE_UNKNOWN)
		return role == SOCKET_ROLE_SERVER;

	/* The socket is not known, so go by the roles that the two processes had at other times. */
	unsigned own = socket_roles_of(&evidence->roles, thread);
	if (span_has_waker(trace, span)) {
		const struct thread *waker = &trace->threads.items[span->other];
		unsigned wakers = socket_roles_of(&evidence->roles, waker);
		if (wakers & SOCKET_ROLE_SERVER &&
		    thread_process(waker) != thread_process(thread) &&
		    (wakers == SOCKET_ROLE_SERVER ||
		     socket_roles_is_served_by(&evidence->roles, thread, waker)))
			return false;
		return own & SOCKET_ROLE_SERVER ||
		       (wakers == SOCKET_ROLE_CLIENT && own != SOCKET_ROLE_CLIENT);
	}
	if (kind->end == CHAIN_END_TIMER || kind->end == CHAIN_END_NEVER_WOKEN)
		return own != SOCKET_ROLE_CLIENT;
	return own == SOCKET_ROLE_SERVER;
}

bool idle_is_tracer(const char *thread_name)
{
	return strcmp(thread_name, "perf") == 0 || text_starts_with(thread_name, "wakechain-recor");
}

/* A thread that submits I/O and waits for it wakes nobody. One that reaps for others does. */
static bool is_reaper(const struct visitor *visitor, const struct span_kind *kind)
{
	return kind->end == CHAIN_END_TIMER || kind->end == CHAIN_END_NEVER_WOKEN ||
	       kind->flags & SPAN_JOINED || visitor->sleeps_after_work > visitor->sleeps / 2;
}

static bool is_idle(struct judge *judge, const struct thread *thread, const struct span *span)
{
	struct idle_evidence *evidence = &judge->evidence;
	const struct trace *trace = evidence->trace;
	const struct span_kind *kind = span_kind(trace, span);
	uint32_t id = thread_id(trace, thread);
	if (!span_is_sleep(trace, span) || kind->flags & SPAN_DEADLOCKED)
		return false;
	const struct visitor *visitor = sleep_places_visitor(&evidence->places, id, span);
	/* These states are the kernel's own word that a thread of its own is idle or parked. */
	if (kind->letter == 'I' || kind->letter == 'P')
		return true;
	if (thread->flags & THREAD_KERNEL ||
	    wait_sites_get(&evidence->sites, kind->stack)->in_kernel_thread)
		return kind->letter == 'S';
	const struct wait_site *site = wait_sites_get(&evidence->sites, kind->stack);
	if (site->reason == REASON_HOLDS_EVENT_LOOP)
		return false;
	/* What these threads wait for matters only where the program's own then wait for them. */
	if (site->in_runtime_thread && kind->letter == 'S')
		return true;
	/* Perf's text takes in the tracer itself, of which nothing else is known. */
	if (visitor->class == WAIT_POLL && !trace->from_capture &&
	    idle_is_tracer(trace->names.items[kind->name].raw))
		return true;
	/* When the C library has no names, a join can only be told by the exit that ends it. */
	if (wait_class_is_handoff(visitor->class) &&
	    stack_test_passes(&evidence->exits, kind->wake_stack))
		return true;

	switch (visitor->class) {
	case WAIT_ACCEPT:
	case WAIT_FOR_WORK:
	case WAIT_JOIN:
		return true;
	case WAIT_CHILD:
	case WAIT_SIGNAL:
		return !span_has_waker(trace, span) || kind->flags & SPAN_HELD ||
		       !(trace->threads.items[span->other].flags & THREAD_EXITED ||
			 kind->letter == 'D');
	case WAIT_SOCKET_READ:
	case WAIT_POLL:
		return is_idle_connection(evidence, thread, span);
	case WAIT_COMPLETION:
		return is_reaper(visitor, kind);
	case WAIT_NAP:
		return !judge->only_naps && !evidence->habits[id].takes_requests &&
		       !evidence->habits[id].serves_connection &&
		       !is_awaited(&evidence->places.places.items[visitor->place]);
	default:
		return visitor->is_idle ||
		       (!kind->stack && kind->letter == 'S' && kind->end == CHAIN_END_NEVER_WOKEN);
	}
}

/* A nap that outlasts the recording has no timer to show. */
static bool is_timed_sleep(struct idle_evidence *evidence, uint32_t thread, const struct span *span)
{
	enum chain_end end = span_kind(evidence->trace, span)->end;
	return span_is_sleep(evidence->trace, span) &&
	       (end == CHAIN_END_TIMER || (end == CHAIN_END_NEVER_WOKEN &&
					   idle_class_of(evidence, thread, span) == WAIT_NAP));
}

/* Notes how much of `wait` its waker spent in timed sleeps, shortly before it ended that wait. */
static void note_awaited(struct idle_evidence *evidence, const struct thread *thread,
			 const struct span *wait)
{
	const struct trace *trace = evidence->trace;
	const struct thread *waker = &trace->threads.items[wait->other];
	const struct span *last = thread_span_at(waker, span_end_ns(thread, wait) - 1);
	for (int i = 0; last && i <= last - waker->spans.items && i < SPANS_OF_WORK; i++) {
		const struct span *span = last - i;
		uint64_t end_ns = span_end_ns(waker, span);
		if (end_ns <= wait->start_ns)
			return;
		if (is_timed_sleep(evidence, wait->other, span))
			sleep_places_place(&evidence->places, wait->other, span)->awaited_ns +=
				end_ns -
				(span->start_ns > wait->start_ns ? span->start_ns : wait->start_ns);
	}
}

/* A timed sleep is not idle if a request or another thread had to wait for it. */
static void judge_naps(struct judge *judge)
{
	struct idle_evidence *evidence = &judge->evidence;
	const struct trace *trace = evidence->trace;
	uint64_t targets = 0, nap_ns = 0, waited_ns = 0;
	AUTO_FREE bool *has_timed_sleeps = xcalloc(trace->threads.count, sizeof(bool));
	trace_foreach_span (thread, span, trace)
		has_timed_sleeps[thread_id(trace, thread)] |=
			is_timed_sleep(evidence, thread_id(trace, thread), span);
	vec_foreach (thread, &trace->threads) {
		targets += thread->role == ROLE_TARGET;
		/* A server may start a thread for each request, which then never waits for work. */
		evidence->habits[thread_id(trace, thread)].takes_requests =
			thread->flags & THREAD_EXITED && thread->parent &&
			socket_roles_of(&evidence->roles, &trace->threads.items[thread->parent]) &
				SOCKET_ROLE_SERVER;
	}
	trace_foreach_span (thread, span, trace) {
		const struct span_kind *kind = span_kind(trace, span);
		uint32_t id = thread_id(trace, thread);
		if (kind->flags & SPAN_TARGET && kind->state != SPAN_RUNNING)
			waited_ns += span_ns(thread, span);
		if (!span_is_sleep(trace, span))
			continue;
		enum wait_class class = idle_class_of(evidence, id, span);
		if (class == WAIT_NAP && kind->flags & SPAN_TARGET)
			nap_ns += span_ns(thread, span);
		if (!span_has_waker(trace, span))
			continue;
		if (!is_idle(judge, thread, span)) {
			if (has_timed_sleeps[span->other])
				note_awaited(evidence, thread, span);
		} else if (class != WAIT_JOIN && class != WAIT_CHILD && class != WAIT_SIGNAL &&
			   class != WAIT_NAP && !(kind->flags & SPAN_HELD) &&
			   !stack_test_passes(&evidence->exits, kind->wake_stack)) {
			evidence->habits[id].takes_requests = true;
		}
	}
	judge->only_naps = targets == 1 && nap_ns >= waited_ns - waited_ns / 10;
}

/* Returns the time of the targets' spans that are not idle. */
static uint64_t judge_spans(struct judge *judge, struct idle *idle)
{
	const struct trace *trace = judge->evidence.trace;
	uint64_t active_ns = 0;
	trace_foreach_span (thread, span, trace) {
		bool verdict = is_idle(judge, thread, span);
		idle->verdicts[idle->first_by_thread[thread_id(trace, thread)] +
			       (span - thread->spans.items)] = verdict;
		if (!verdict && span_kind(trace, span)->flags & SPAN_TARGET)
			active_ns += span_ns(thread, span);
	}
	return active_ns;
}

/*
 * A semaphore, a bare futex or a pipe on which no wait ever ended gives no evidence. Beside threads
 * that are at work, it is taken for a helper's resting place. But if little else goes on, the
 * program may well be stuck there, so the wait counts, unless it is shared as a pool's is.
 */
static void count_lone_waits(struct judge *judge, struct idle *idle)
{
	const struct trace *trace = judge->evidence.trace;
	const struct sleep_places *places = &judge->evidence.places;
	trace_foreach_span (thread, span, trace) {
		if (span_kind(trace, span)->end != CHAIN_END_NEVER_WOKEN)
			continue;
		const struct visitor *visitor =
			sleep_places_visitor(places, thread_id(trace, thread), span);
		const struct place *place = &places->places.items[visitor->place];
		if (wait_class_may_hang_unseen(visitor->class) && !place->votes.count &&
		    (place->threads == 1 || place->objects[1]) && !(thread->flags & THREAD_KERNEL))
			idle->verdicts[idle->first_by_thread[thread_id(trace, thread)] +
				       (span - thread->spans.items)] = false;
	}
}

struct idle *idle_create(const struct trace *trace)
{
	struct idle *idle = xmalloc(sizeof(*idle));
	*idle = (struct idle){ trace, .first_by_thread =
					      xcalloc(trace->threads.count + 1, sizeof(size_t)) };
	for (size_t id = 0; id < trace->threads.count; id++)
		idle->first_by_thread[id + 1] =
			idle->first_by_thread[id] + trace->threads.items[id].spans.count;
	idle->verdicts = xcalloc(idle->first_by_thread[trace->threads.count] + 1, sizeof(bool));

	struct judge judge = { .evidence = { trace, .sites.stacks = &trace->stacks,
					     .exits = stack_test_of_exits(&trace->stacks),
					     .habits = xcalloc(trace->threads.count,
							       sizeof(struct thread_habits)) } };
	struct idle_evidence *evidence = &judge.evidence;
	socket_roles_find(&evidence->roles, trace, &evidence->sites);
	sleep_places_find(&evidence->places, trace, &evidence->sites);
	find_habits(evidence);
	handoffs_judge(evidence);
	judge_naps(&judge);
	if (judge_spans(&judge, idle) < (trace->end_ns - trace->start_ns) / STILL_ONE_IN)
		count_lone_waits(&judge, idle);
	idle_requests_judge(trace, idle->verdicts, idle->first_by_thread);

	wait_sites_deinit(&evidence->sites);
	stack_test_deinit(&evidence->exits);
	socket_roles_deinit(&evidence->roles);
	sleep_places_deinit(&evidence->places);
	free(evidence->habits);
	return idle;
}

void idle_destroy(struct idle *idle)
{
	if (!idle)
		return;
	free(idle->first_by_thread);
	free(idle->verdicts);
	free(idle);
}
