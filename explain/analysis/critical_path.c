/*
 * The walk goes forward in time, and keeps a stack of the threads that are waiting at this moment.
 * It pushes a thread that waits for another, and pops it when that wait is over. Whenever the
 * thread on top waits for no other, its span is a step of the path.
 *
 * The first time that the walk meets a thread, it plans that thread's detours: the places where the
 * path leaves the wake chain. Here a shell starts two children and then waits for both:
 *
 *	shell   |run| wait (A exits) | wait (B exits) |
 *	A       |        run         |
 *	B       |        run                          |
 *
 * The chain gives the first wait to A. But the shell would have ended no sooner without A, so the
 * path gives that wait to B. The shell's own short run beside B goes to B as well.
 */
#include "explain/analysis/critical_path.h"

#include "base/alloc.h"
#include "trace/stack_test.h"
#include "trace/waits/sleeps.h"

enum {
	/*
	 * A child that exits just after the wait for another child may only have been told to stop
	 * at that point, which leaves no wake in the trace if it was running. So it has to outlive
	 * that wait by this part of the wait's length.
	 */
	OUTLIVES_BY_ONE_IN = 4,
};

/* Where the path leaves a thread's chain. */
struct detours {
	/*
	 * This has an item for each span, which is 0 if there is no detour. For a sleep that has a
	 * waker, it is the thread to follow in place of the waker. For any other span, it is the
	 * index of a coming wait, for a child or for a stage of a pipeline, that may take its time.
	 */
	uint32_t *to;
	uint32_t on_path; /* how many times the thread is on the stack of waiters */
};

struct walk {
	const struct trace *trace;
	struct wait_sites sites;
	struct stack_test exits;
	struct detours *detours; /* by thread */
	VEC(struct critical_waiter) waiters;
	VEC(uint64_t) ends_ns; /* by waiter: when to pop it */
};

static bool is_target(const struct walk *walk, uint32_t thread)
{
	return walk->trace->threads.items[thread].role == ROLE_TARGET;
}

static bool ended_by_exit(struct walk *walk, const struct span *sleep)
{
	return is_target(walk, sleep->other) &&
	       stack_test_passes(&walk->exits, span_kind(walk->trace, sleep)->wake_stack);
}

static bool was_started(const struct walk *walk, uint32_t thread, uint64_t time_ns)
{
	const struct span *span = thread_span_at(&walk->trace->threads.items[thread], time_ns);
	return span && !(span_kind(walk->trace, span)->flags & SPAN_NOT_STARTED);
}

/*
 * What a parent does while its child runs delays nothing, provided that the parent then waits for
 * that child for at least as long. `wait` is the index of that wait among the parent's spans.
 */
static void plan_work_beside(struct walk *walk, const struct thread *thread, size_t wait,
			     uint32_t *to)
{
	const struct span *spans = thread->spans.items;
	uint32_t child = to[wait] ?: spans[wait].other;
	size_t first = wait;
	while (first && !span_has_waker(walk->trace, &spans[first - 1]) &&
	       was_started(walk, child, spans[first - 1].start_ns))
		first--;
	if (spans[wait].start_ns - spans[first].start_ns > span_ns(thread, &spans[wait]))
		return;
	for (; first < wait; first++)
		to[first] = wait;
}

/* When a thread waits for several children, the one that exits last explains the earlier waits. */
static void plan_joins(struct walk *walk, const struct thread *thread, uint32_t *to)
{
	uint32_t last = 0;
	uint64_t exit_ns = 0;
	for (size_t i = thread->spans.count; i--;) {
		const struct span *span = &thread->spans.items[i];
		if (!span_has_waker(walk->trace, span) || !span_is_sleep(walk->trace, span) ||
		    !ended_by_exit(walk, span))
			continue;
		uint64_t end_ns = span_end_ns(thread, span), ns = end_ns - span->start_ns;
		if (last && exit_ns - end_ns >= ns / OUTLIVES_BY_ONE_IN &&
		    was_started(walk, last, span->start_ns)) {
			to[i] = last;
		} else {
			last = span->other;
			exit_ns = end_ns;
		}
		plan_work_beside(walk, thread, i, to);
	}
}

static bool is_pipe(enum wait_class class)
{
	return class == WAIT_PIPE_READ || class == WAIT_PIPE_WRITE;
}

/*
 * A thread that waits twice for the same stage of a pipeline is faster than that stage, so what it
 * does between the two waits may delay nothing. stage_leads() decides that moment by moment.
 */
static void plan_streams(struct walk *walk, const struct thread *thread, uint32_t *to)
{
	const struct span *earlier = NULL;
	vec_foreach (span, &thread->spans) {
		if (!span_has_waker(walk->trace, span))
			continue;
		enum wait_class class = sleep_class(walk->trace, &walk->sites, span);
		if (!is_pipe(class) && !wait_class_is_handoff(class))
			continue;
		if (earlier && earlier->other == span->other && is_target(walk, span->other) &&
		    sleep_class(walk->trace, &walk->sites, earlier) == class)
			for (const struct span *between = earlier + 1; between < span; between++)
				if (!span_has_waker(walk->trace, between))
					to[between - thread->spans.items] =
						span - thread->spans.items;
		earlier = span;
	}
}

static const uint32_t *plan(struct walk *walk, uint32_t id)
{
	const struct thread *thread = &walk->trace->threads.items[id];
	struct detours *detours = &walk->detours[id];
	if (!detours->to) {
		detours->to = xcalloc(thread->spans.count, sizeof(*detours->to));
		if (is_target(walk, id)) {
			plan_joins(walk, thread, detours->to);
			plan_streams(walk, thread, detours->to);
		}
	}
	return detours->to;
}

/*
 * Whether the pipeline is held up at this moment by the stage that will end `next_wait`, and not by
 * the thread `id`, which has yet to begin that wait. Lowers *end_ns to when the answer may change.
 */
static bool stage_leads(struct walk *walk, uint32_t id, const struct span *next_wait,
			uint64_t now_ns, uint64_t *end_ns)
{
	const struct thread *stage = &walk->trace->threads.items[next_wait->other];
	const struct span *span = thread_span_at(stage, now_ns);
	if (!span)
		return false;
	if (span_end_ns(stage, span) < *end_ns)
		*end_ns = span_end_ns(stage, span);
	enum span_state state = span_kind(walk->trace, span)->state;
	if (state == SPAN_RUNNING)
		return true;
	/* Only a pipe is sure to be a stream. A stage behind a condition may sleep to poll. */
	return is_pipe(sleep_class(walk->trace, &walk->sites, next_wait)) &&
	       state != SPAN_UNTRACED && span->other != id;
}

/*
 * Returns the thread that `waiter` waits for at this moment, or 0. Detours could lead in a circle,
 * which wake chains never do. So a thread that is already among the waiters takes no detour.
 */
static uint32_t next_thread(struct walk *walk, struct critical_waiter *waiter, uint64_t now_ns,
			    uint64_t *end_ns)
{
	const struct span *spans = walk->trace->threads.items[waiter->thread].spans.items;
	const uint32_t *to = plan(walk, waiter->thread);
	uint32_t detour = walk->detours[waiter->thread].on_path ? 0 : to[waiter->span - spans];
	if (span_has_waker(walk->trace, waiter->span))
		return detour ?: waiter->span->other;
	if (!detour || !(ended_by_exit(walk, &spans[detour]) ||
			 stage_leads(walk, waiter->thread, &spans[detour], now_ns, end_ns)))
		return 0;
	waiter->span = &spans[detour];
	return to[detour] ?: waiter->span->other;
}

bool critical_path_bounds(const struct trace *trace, uint64_t *from_ns, uint64_t *to_ns)
{
	const struct thread *thread = &trace->threads.items[trace->command_thread];
	if (!trace->command_thread)
		return false;
	/* The command starts asleep, because it is held back until the recorder is ready. */
	vec_foreach (span, &thread->spans) {
		enum span_state state = span_kind(trace, span)->state;
		if (state == SPAN_RUNNING || state == SPAN_RUNNABLE) {
			*from_ns = span->start_ns;
			*to_ns = thread->end_ns;
			return *from_ns < *to_ns;
		}
	}
	return false;
}

static void walk_deinit(struct walk *walk)
{
	for (size_t i = 0; i < walk->trace->threads.count; i++)
		free(walk->detours[i].to);
	free(walk->detours);
	wait_sites_deinit(&walk->sites);
	stack_test_deinit(&walk->exits);
	vec_deinit(&walk->waiters);
	vec_deinit(&walk->ends_ns);
}

void critical_path_walk(const struct trace *trace, uint32_t thread, uint64_t from_ns,
			uint64_t to_ns,
			void (*visit)(void *context, const struct critical_step *step),
			void *context)
{
	CLEANUP(walk_deinit)
	struct walk walk = { .trace = trace,
			     .sites.stacks = &trace->stacks,
			     .exits = stack_test_of_exits(&trace->stacks),
			     .detours = xcalloc(trace->threads.count, sizeof(struct detours)) };
	for (uint64_t now_ns = from_ns; now_ns < to_ns;) {
		uint64_t end_ns = walk.ends_ns.count ? *vec_last(&walk.ends_ns) : to_ns;
		if (now_ns >= end_ns) {
			thread = vec_last(&walk.waiters)->thread;
			walk.detours[thread].on_path--;
			walk.ends_ns.count = --walk.waiters.count;
			continue;
		}
		const struct thread *current = &trace->threads.items[thread];
		struct critical_waiter here = { thread, thread_span_at(current, now_ns) };
		if (here.span && span_end_ns(current, here.span) < end_ns)
			end_ns = span_end_ns(current, here.span);
		uint32_t next = here.span ? next_thread(&walk, &here, now_ns, &end_ns) : 0;
		if (next) {
			vec_push(&walk.waiters, here);
			vec_push(&walk.ends_ns, end_ns);
			walk.detours[thread].on_path++;
			thread = next;
			continue;
		}
		visit(context, &(struct critical_step){ now_ns, end_ns, thread, here.span,
							walk.waiters.items, walk.waiters.count });
		now_ns = end_ns;
	}
}
