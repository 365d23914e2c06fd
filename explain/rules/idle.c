/*
 * A thread that waits for work and a thread that waits for an answer can have the same stack. Where
 * the stack does not settle the matter, the rule looks at who ends the wait. In doubt, a wait is
 * not idle.
 *
 * idle_create() gathers the evidence in four passes over the trace: which processes are servers and
 * which are clients, which sleeps belong together, how the sleeps on conditions and pipes were
 * ended, and whether anyone had to wait for a timed sleep. idle_has_span() gives the verdict.
 */
#include "explain/rules/idle.h"

#include "base/alloc.h"
#include "base/text.h"
#include "explain/rules/socket_roles.h"
#include "explain/rules/stack_test.h"

enum {
	VOTES_PER_GROUP = 256, /* at most, spread evenly over its sleeps */
	LONGEST_QUEUE = 1024,  /* a vote follows no more wakers than this */
	WORDS_PER_CONDITION =
		2,          /* the waiters of one glibc condition alternate between two futexes */
	SPANS_OF_WORK = 16, /* how far back from a wake to look for the waker's timed sleeps */
};

/* Sleeps are judged together if they share their process, their thread's name and their stack. */
struct sleep_group {
	uint64_t woken_sleeps;     /* how many of them a thread ended */
	uint64_t sleeps_seen;      /* how many of those take_votes() has come to */
	uint64_t idle_ns, real_ns; /* the time that voted for idle, and against */
	uint64_t timed_ns;         /* the time in sleeps that a timer ended */
	uint64_t awaited_ns;       /* the part of that which a wait that is not idle waited for */
	uint32_t threads, last_thread;
	uint32_t objects[WORDS_PER_CONDITION];
	bool many_objects; /* they slept on more objects than one condition has */
	bool named_worker;
};

struct idle {
	const struct trace *trace;
	/* These two are caches, which fill up even when the rest is const. */
	struct wait_sites *sites;
	struct stack_test *exits;
	struct socket_roles roles;
	struct interner group_ids, merged_names;
	struct map group_of; /* from a thread and a span kind to a group's id */
	struct map members;  /* has a key for each group's id and thread of that group */
	VEC(struct sleep_group) groups;
	bool *takes_requests; /* by thread */
	bool only_naps; /* the only target is a thread that waits for little but its own timers */
};

static enum wait_class class_of(const struct idle *idle, const struct span *span)
{
	return sleep_class(idle->trace, idle->sites, span);
}

static uint32_t group_id(const struct idle *idle, uint32_t thread, const struct span *span)
{
	return map_get(&idle->group_of, map_pair(thread, span->kind));
}

static struct sleep_group *group_of(const struct idle *idle, uint32_t thread,
				    const struct span *span)
{
	return &idle->groups.items[group_id(idle, thread, span)];
}

static bool sounds_like_worker(const char *name)
{
	return strcasestr(name, "worker") || strcasestr(name, "pool") || strcasestr(name, "idle");
}

static uint32_t add_to_group(struct idle *idle, const struct thread *thread,
			     const struct span_kind *kind)
{
	const char *name = idle->trace->names.items[kind->name].merged ?: "";
	uint32_t key[] = { thread->pid, intern_string(&idle->merged_names, name), kind->stack };
	uint32_t id = intern(&idle->group_ids, key, sizeof(key));
	struct sleep_group *group = vec_slot(&idle->groups, id);
	group->named_worker = sounds_like_worker(name);
	if (group->last_thread != thread_id(idle->trace, thread)) {
		group->last_thread = thread_id(idle->trace, thread);
		group->threads++;
		map_slot(&idle->members, map_pair(id, group->last_thread));
	}
	size_t word = 0;
	while (word < WORDS_PER_CONDITION && group->objects[word] &&
	       group->objects[word] != kind->object)
		word++;
	if (word < WORDS_PER_CONDITION)
		group->objects[word] = kind->object;
	else
		group->many_objects = true;
	return id;
}

static bool waits_for_request(const struct idle *idle, const struct span *span)
{
	enum wait_class class = class_of(idle, span);
	const struct trace_object *object = sleep_object(idle->trace, span_kind(idle->trace, span));
	return class == WAIT_ACCEPT || class == WAIT_FOR_WORK ||
	       ((class == WAIT_SOCKET_READ || class == WAIT_POLL) &&
		socket_role_of_object(object) == SOCKET_ROLE_SERVER);
}

static void find_groups(struct idle *idle)
{
	const struct trace *trace = idle->trace;
	trace_foreach_span (thread, span, trace) {
		if (!span_is_sleep(trace, span))
			continue;
		const struct span_kind *kind = span_kind(trace, span);
		uint32_t id = thread_id(trace, thread);
		struct map_entry *entry = map_slot(&idle->group_of, map_pair(id, span->kind));
		if (!entry->value)
			entry->value = add_to_group(idle, thread, kind);
		struct sleep_group *group = &idle->groups.items[entry->value];
		group->woken_sleeps += span_has_waker(trace, span);
		if (kind->end == CHAIN_END_TIMER)
			group->timed_ns += span_ns(thread, span);
	}
}

static bool is_main_thread(const struct thread *thread)
{
	return thread->pid && thread->pid == thread->tid;
}

/*
 * Judges one sleep on a condition or a pipe that a thread ended, by what its waker was doing in the
 * middle of that sleep.
 */
static bool votes_idle(const struct idle *idle, const struct thread *thread,
		       const struct span *sleep)
{
	const struct trace *trace = idle->trace;
	uint32_t id = group_id(idle, thread_id(trace, thread), sleep);
	uint64_t middle_ns = sleep->start_ns + span_ns(thread, sleep) / 2;

	/* Skip the wakers that slept in the same queue, to reach the thread that all waited for. */
	const struct span *span = sleep;
	uint32_t other = 0;
	for (int i = 0; i < LONGEST_QUEUE && span && span_has_waker(trace, span) &&
			(!other || group_id(idle, other, span) == id);
	     i++) {
		other = span->other;
		span = thread_span_at(&trace->threads.items[other], middle_ns);
	}
	/*
	 * If that thread is one of the group, they take turns as they would on a lock. The
	 * exception is when it slept in the same place too, until a timer or a device woke it.
	 */
	if (map_find(&idle->members, map_pair(id, other)))
		return span && !span_has_waker(trace, span) && group_id(idle, other, span) == id;
	if (span && span_is_sleep(trace, span) && waits_for_request(idle, span))
		return true;

	const struct sleep_group *group = &idle->groups.items[id];
	const struct thread *waker = &trace->threads.items[other];
	if (group->named_worker != sounds_like_worker(trace->names.items[waker->name].raw ?: ""))
		return group->named_worker;
	if (class_of(idle, sleep) != WAIT_CONDITION || is_main_thread(thread) ||
	    group->many_objects)
		return false;
	return group->threads > 1 || is_main_thread(waker);
}

static void take_votes(struct idle *idle)
{
	/*
	 * A signal can end any sleep, as when a program is killed, so such a wake is no evidence.
	 */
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
		struct sleep_group *group = group_of(idle, thread_id(trace, thread), span);
		if (group->sleeps_seen++ % (group->woken_sleeps / VOTES_PER_GROUP + 1) == 0)
			*(votes_idle(idle, thread, span) ? &group->idle_ns : &group->real_ns) +=
				span_ns(thread, span);
	}
}

/* Whether others had to wait for a good part of the group's timed sleeps. */
static bool is_awaited(const struct sleep_group *group)
{
	return group->awaited_ns && group->awaited_ns >= group->timed_ns / 4;
}

static bool is_idle_connection(const struct idle *idle, const struct thread *thread,
			       const struct span *span)
{
	const struct span_kind *kind = span_kind(idle->trace, span);
	if (kind->end == CHAIN_END_TIMER &&
	    is_awaited(group_of(idle, thread_id(idle->trace, thread), span)))
		return false;
	enum socket_role role = socket_role_of_object(sleep_object(idle->trace, kind));
	if (role != SOCKET_ROLE_UNKNOWN)
		return role == SOCKET_ROLE_SERVER;

	/* The socket is not known, so go by the roles that the two processes had at other times. */
	unsigned own = socket_roles_of(&idle->roles, thread);
	if (span_has_waker(idle->trace, span)) {
		const struct thread *waker = &idle->trace->threads.items[span->other];
		unsigned wakers = socket_roles_of(&idle->roles, waker);
		if (wakers == SOCKET_ROLE_SERVER && thread_process(waker) != thread_process(thread))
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

bool idle_has_span(const struct idle *idle, uint32_t id, const struct span *span)
{
	const struct trace *trace = idle->trace;
	if (!span_is_sleep(trace, span))
		return false;
	const struct thread *thread = &trace->threads.items[id];
	const struct span_kind *kind = span_kind(trace, span);
	struct wait_site site = sleep_site(trace, idle->sites, kind);
	/* These states are the kernel's own word that a thread of its own is idle or parked. */
	if (kind->letter == 'I' || kind->letter == 'P')
		return true;
	if (site.in_kernel_thread || thread->flags & THREAD_KERNEL)
		return kind->letter == 'S';
	if (site.class == WAIT_POLL && kind->name &&
	    idle_is_tracer(trace->names.items[kind->name].raw))
		return true;
	/* When the C library has no names, a join can only be told by the exit that ends it. */
	if (site.class == WAIT_CONDITION && stack_test_passes(idle->exits, kind->wake_stack))
		return true;

	switch (site.class) {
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
		return group_of(idle, id, span)->idle_ns >= group_of(idle, id, span)->real_ns;
	case WAIT_NAP:
		return !idle->only_naps && !idle->takes_requests[id] &&
		       !is_awaited(group_of(idle, id, span));
	default:
		return !kind->stack && kind->letter == 'S' && kind->end == CHAIN_END_NEVER_WOKEN;
	}
}

/* Notes how much of `wait` its waker spent in timed sleeps, shortly before it ended that wait. */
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
			group_of(idle, wait->other, span)->awaited_ns +=
				end_ns -
				(span->start_ns > wait->start_ns ? span->start_ns : wait->start_ns);
	}
}

/* A timed sleep is not idle if a request or another thread had to wait for it. */
static void judge_naps(struct idle *idle)
{
	const struct trace *trace = idle->trace;
	uint64_t targets = 0, nap_ns = 0, waited_ns = 0;
	vec_foreach (thread, &trace->threads) {
		targets += thread->role == ROLE_TARGET;
		/* A server may start a thread for each request, which then never waits for work. */
		idle->takes_requests[thread_id(trace, thread)] =
			thread->flags & THREAD_EXITED && thread->parent &&
			socket_roles_of(&idle->roles, &trace->threads.items[thread->parent]) &
				SOCKET_ROLE_SERVER;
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
	idle->trace = trace;
	idle->sites = xcalloc(1, sizeof(*idle->sites));
	idle->sites->stacks = &trace->stacks;
	idle->exits = xcalloc(1, sizeof(*idle->exits));
	*idle->exits = stack_test_of_exits(&trace->stacks);
	idle->takes_requests = xcalloc(trace->threads.count, sizeof(bool));
	vec_resize(&idle->groups, 1);
	socket_roles_find(&idle->roles, trace, idle->sites);
	find_groups(idle);
	take_votes(idle);
	judge_naps(idle);
	return idle;
}

void idle_destroy(struct idle *idle)
{
	if (!idle)
		return;
	wait_sites_deinit(idle->sites);
	free(idle->sites);
	stack_test_deinit(idle->exits);
	free(idle->exits);
	socket_roles_deinit(&idle->roles);
	interner_deinit(&idle->group_ids);
	interner_deinit(&idle->merged_names);
	map_deinit(&idle->group_of);
	map_deinit(&idle->members);
	vec_deinit(&idle->groups);
	free(idle->takes_requests);
	free(idle);
}
