/*
 * A thread that waits for work and one that waits for an answer can have the same stack. So where
 * the stack does not settle it, the rule looks at who ends the wait, and in doubt the wait counts.
 */
#include "explain/rules/idle.h"

#include "base/alloc.h"
#include "base/text.h"
#include "explain/rules/socket_roles.h"

enum {
	VOTES_PER_SITE = 256,
	LONGEST_QUEUE = 1024,    /* that a vote follows */
	WORDS_PER_CONDITION = 2, /* glibc's waiters take turns on two futexes */
	SPANS_OF_WORK = 16,      /* how far before a wake its waker's last sleep is looked for */
};

/* The sleeps of one process's threads of one name in one stack. They are judged together. */
struct site {
	uint64_t sleeps;
	uint64_t seen, idle_ns, real_ns; /* of those that a thread ended */
	uint64_t timed_ns, awaited_ns;   /* ended by a timer; and then ending a wait that counts */
	uint32_t threads, last_thread;
	uint32_t objects[WORDS_PER_CONDITION];
	bool many_objects, named_worker;
};

struct idle {
	const struct trace *trace;
	struct places *places; /* both fill up as they are asked */
	struct stack_test *exits;
	struct sides sides;
	struct interner site_ids, merged_names;
	struct map site_of; /* by thread and span kind */
	struct map members; /* by site and thread */
	VEC(struct site) sites;
	bool *takes_requests; /* by thread */
	bool only_naps;       /* the target is one thread that waits for little else */
};

static enum wait_class class_of(const struct idle *idle, const struct span *span)
{
	return sleep_class(idle->trace, idle->places, span);
}

static uint32_t site_id(const struct idle *idle, uint32_t thread, const struct span *span)
{
	return map_get(&idle->site_of, map_pair(thread, span->kind));
}

static struct site *site_of(const struct idle *idle, uint32_t thread, const struct span *span)
{
	return &idle->sites.items[site_id(idle, thread, span)];
}

static bool sounds_like_worker(const char *name)
{
	return strcasestr(name, "worker") || strcasestr(name, "pool") || strcasestr(name, "idle");
}

static uint32_t add_site(struct idle *idle, const struct thread *thread,
			 const struct span_kind *kind)
{
	const char *name = idle->trace->names.items[kind->name].merged ?: "";
	uint32_t key[] = { thread->pid, intern_string(&idle->merged_names, name), kind->stack };
	uint32_t id = intern(&idle->site_ids, key, sizeof(key));
	struct site *site = vec_slot(&idle->sites, id);
	site->named_worker = sounds_like_worker(name);
	if (site->last_thread != thread_id(idle->trace, thread)) {
		site->last_thread = thread_id(idle->trace, thread);
		site->threads++;
		map_slot(&idle->members, map_pair(id, site->last_thread));
	}
	size_t word = 0;
	while (word < WORDS_PER_CONDITION && site->objects[word] &&
	       site->objects[word] != kind->object)
		word++;
	if (word < WORDS_PER_CONDITION)
		site->objects[word] = kind->object;
	else
		site->many_objects = true;
	return id;
}

static bool waits_for_request(const struct idle *idle, const struct span *span)
{
	enum wait_class class = class_of(idle, span);
	uint32_t object = span_kind(idle->trace, span)->object;
	return class == WAIT_ACCEPT || class == WAIT_FOR_WORK ||
	       ((class == WAIT_SOCKET_READ || class == WAIT_POLL) &&
		side_of_object(&idle->sides, object) == SIDE_SERVER);
}

static void find_sites(struct idle *idle)
{
	const struct trace *trace = idle->trace;
	trace_foreach_span (thread, span, trace) {
		if (!span_is_sleep(trace, span))
			continue;
		const struct span_kind *kind = span_kind(trace, span);
		uint32_t id = thread_id(trace, thread);
		struct map_entry *entry = map_slot(&idle->site_of, map_pair(id, span->kind));
		if (!entry->value)
			entry->value = add_site(idle, thread, kind);
		struct site *site = &idle->sites.items[entry->value];
		site->sleeps += span_has_waker(trace, span);
		if (kind->end == CHAIN_END_TIMER)
			site->timed_ns += span_ns(thread, span);
	}
}

static bool is_main_thread(const struct thread *thread)
{
	return thread->pid && thread->pid == thread->tid;
}

/* Whether a sleep on a condition or a pipe, which a thread ended, was one for work. */
static bool vote(const struct idle *idle, const struct thread *thread, const struct span *sleep)
{
	const struct trace *trace = idle->trace;
	uint32_t id = site_id(idle, thread_id(trace, thread), sleep);
	uint64_t middle_ns = sleep->start_ns + span_ns(thread, sleep) / 2;

	/* Past the others in the same queue, to the thread that all of them wait for. */
	const struct span *span = sleep;
	uint32_t other = 0;
	for (int i = 0; i < LONGEST_QUEUE && span && span_has_waker(trace, span) &&
			(!other || site_id(idle, other, span) == id);
	     i++) {
		other = span->other;
		span = thread_span_at(&trace->threads.items[other], middle_ns);
	}
	if (map_find(&idle->members, map_pair(id, other))) /* they take turns, as on a lock */
		return span && !span_has_waker(trace, span) && site_id(idle, other, span) == id;
	if (span && span_is_sleep(trace, span) && waits_for_request(idle, span))
		return true;

	const struct site *site = &idle->sites.items[id];
	const struct thread *waker = &trace->threads.items[other];
	if (site->named_worker != sounds_like_worker(trace->names.items[waker->name].raw ?: ""))
		return site->named_worker;
	if (class_of(idle, sleep) != WAIT_CONDITION || is_main_thread(thread) || site->many_objects)
		return false;
	return site->threads > 1 || is_main_thread(waker);
}

static void take_votes(struct idle *idle)
{
	/* A signal ends any sleep, as when a program is killed, so it tells nothing. */
	static const char *const signalling[] = { "signal_wake_up*", "complete_signal",
						  "zap_other_threads", NULL };
	const struct trace *trace = idle->trace;
	CLEANUP(stack_test_deinit)
	struct stack_test signals = { .stacks = &trace->stacks, .patterns = signalling };
	trace_foreach_span (thread, span, trace) {
		if (!span_has_waker(trace, span) || !span_is_sleep(trace, span) ||
		    stack_test_passes(&signals, span_kind(trace, span)->wake_stack))
			continue;
		enum wait_class class = class_of(idle, span);
		if (class != WAIT_CONDITION && class != WAIT_PIPE_READ)
			continue;
		struct site *site = site_of(idle, thread_id(trace, thread), span);
		if (site->seen++ % (site->sleeps / VOTES_PER_SITE + 1) == 0)
			*(vote(idle, thread, span) ? &site->idle_ns : &site->real_ns) +=
				span_ns(thread, span);
	}
}

static bool is_awaited(const struct site *site)
{
	return site->awaited_ns && site->awaited_ns >= site->timed_ns / 4;
}

static bool is_idle_connection(const struct idle *idle, const struct thread *thread,
			       const struct span *span)
{
	const struct span_kind *kind = span_kind(idle->trace, span);
	if (kind->end == CHAIN_END_TIMER &&
	    is_awaited(site_of(idle, thread_id(idle->trace, thread), span)))
		return false;
	enum side side = side_of_object(&idle->sides, kind->object);
	if (side != SIDE_UNKNOWN)
		return side == SIDE_SERVER;

	side = side_of_process(&idle->sides, thread);
	if (span_has_waker(idle->trace, span)) {
		const struct thread *waker = &idle->trace->threads.items[span->other];
		enum side other = side_of_process(&idle->sides, waker);
		if (other == SIDE_SERVER && thread_process(waker) != thread_process(thread))
			return false;
		return side & SIDE_SERVER || (other == SIDE_CLIENT && side != SIDE_CLIENT);
	}
	if (kind->end == CHAIN_END_TIMER || kind->flags & SPAN_NEVER_WOKEN)
		return side != SIDE_CLIENT;
	return side == SIDE_SERVER;
}

bool idle_is_tracer(const char *thread)
{
	return strcmp(thread, "perf") == 0 || text_starts_with(thread, "wakechain-recor");
}

bool idle_has_span(const struct idle *idle, uint32_t id, const struct span *span)
{
	const struct trace *trace = idle->trace;
	if (!span_is_sleep(trace, span))
		return false;
	const struct thread *thread = &trace->threads.items[id];
	const struct span_kind *kind = span_kind(trace, span);
	struct place place = sleep_place(trace, idle->places, kind->stack, kind->object);
	if (kind->letter == 'I' || kind->letter == 'P')
		return true;
	if (place.in_kernel_thread || thread->flags & THREAD_KERNEL)
		return kind->letter == 'S';
	if (place.class == WAIT_POLL && kind->name &&
	    idle_is_tracer(trace->names.items[kind->name].raw))
		return true;
	/* Where the C library has no names, a join shows only by its end. */
	if (place.class == WAIT_CONDITION && stack_test_passes(idle->exits, kind->wake_stack))
		return true;

	switch (place.class) {
	case WAIT_ACCEPT:
	case WAIT_FOR_WORK:
	case WAIT_JOIN:
		return true;
	case WAIT_CHILD:
	case WAIT_SIGNAL:
		return !span_has_waker(trace, span) ||
		       !(trace->threads.items[span->other].flags & THREAD_EXITED);
	case WAIT_SOCKET_READ:
	case WAIT_POLL:
		return is_idle_connection(idle, thread, span);
	case WAIT_CONDITION:
	case WAIT_PIPE_READ:
		return site_of(idle, id, span)->idle_ns >= site_of(idle, id, span)->real_ns;
	case WAIT_NAP:
		return !idle->only_naps && !idle->takes_requests[id] &&
		       !is_awaited(site_of(idle, id, span));
	default:
		return !kind->stack && kind->letter == 'S' && kind->flags & SPAN_NEVER_WOKEN;
	}
}

/* Notes the timed sleep, if any, that the waker took last before it ended `wait`. */
static void note_awaited(struct idle *idle, const struct thread *thread, const struct span *wait)
{
	const struct trace *trace = idle->trace;
	const struct thread *waker = &trace->threads.items[wait->other];
	const struct span *span = thread_span_at(waker, span_end_ns(thread, wait) - 1);
	for (int i = 0; span && span > waker->spans.items && i < SPANS_OF_WORK; i++, span--) {
		uint64_t end_ns = span_end_ns(waker, span);
		if (end_ns <= wait->start_ns)
			return;
		if (span_is_sleep(trace, span) && span_kind(trace, span)->end == CHAIN_END_TIMER)
			site_of(idle, wait->other, span)->awaited_ns +=
				end_ns -
				(span->start_ns > wait->start_ns ? span->start_ns : wait->start_ns);
	}
}

/* A timed sleep counts if a request or another thread had to wait for it. */
static void judge_naps(struct idle *idle)
{
	const struct trace *trace = idle->trace;
	uint64_t targets = 0, nap_ns = 0, waited_ns = 0;
	vec_foreach (thread, &trace->threads) {
		targets += thread->role == ROLE_TARGET;
		/* A server may start a thread for each request. */
		idle->takes_requests[thread_id(trace, thread)] =
			thread->flags & THREAD_EXITED && thread->parent &&
			side_of_process(&idle->sides, &trace->threads.items[thread->parent]) &
				SIDE_SERVER;
	}
	trace_foreach_span (thread, span, trace) {
		const struct span_kind *kind = span_kind(trace, span);
		uint32_t id = thread_id(trace, thread);
		if (kind->flags & SPAN_TARGET && kind->state != SPAN_RUNNING)
			waited_ns += span_ns(thread, span);
		if (!span_is_sleep(trace, span))
			continue;
		enum wait_class class = class_of(idle, span);
		if (class == WAIT_NAP && kind->flags & SPAN_TARGET)
			nap_ns += span_ns(thread, span);
		if (!span_has_waker(trace, span))
			continue;
		if (!idle_has_span(idle, id, span))
			note_awaited(idle, thread, span);
		else if (class != WAIT_JOIN && class != WAIT_CHILD && class != WAIT_SIGNAL &&
			 class != WAIT_NAP && !stack_test_passes(idle->exits, kind->wake_stack))
			idle->takes_requests[id] = true;
	}
	idle->only_naps = targets == 1 && nap_ns >= waited_ns - waited_ns / 10;
}

struct idle *idle_create(const struct trace *trace)
{
	struct idle *idle = xcalloc(1, sizeof(*idle));
	idle->trace = idle->sides.trace = trace;
	idle->places = xcalloc(1, sizeof(*idle->places));
	idle->places->stacks = &trace->stacks;
	idle->exits = xcalloc(1, sizeof(*idle->exits));
	*idle->exits = stack_test_of_exits(&trace->stacks);
	idle->takes_requests = xcalloc(trace->threads.count, sizeof(bool));
	vec_resize(&idle->sites, 1);
	sides_find(&idle->sides, idle->places);
	find_sites(idle);
	take_votes(idle);
	judge_naps(idle);
	return idle;
}

void idle_destroy(struct idle *idle)
{
	if (!idle)
		return;
	places_deinit(idle->places);
	free(idle->places);
	stack_test_deinit(idle->exits);
	free(idle->exits);
	sides_deinit(&idle->sides);
	interner_deinit(&idle->site_ids);
	interner_deinit(&idle->merged_names);
	map_deinit(&idle->site_of);
	map_deinit(&idle->members);
	vec_deinit(&idle->sites);
	free(idle->takes_requests);
	free(idle);
}
