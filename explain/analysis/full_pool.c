#include "explain/analysis/full_pool.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "trace/stack_test.h"
#include "trace/waits/sleeps.h"

enum {
	LEAST_ONE_IN = 4
};

/* Returns the function that a thread of the C library's began in, or NULL. */
static const char *entry_of(const struct stacks *stacks, uint32_t id)
{
	struct stack stack = stacks_get(stacks, id);
	for (size_t i = 0; i + 1 < stack.count; i++)
		if (strcmp(stacks_frame(stacks, stack.frames[i]).text, "start_thread") == 0)
			return stacks_frame(stacks, stack.frames[i + 1]).text;
	return NULL;
}

/* The pool's own function has a common name, or none. So it is known by the work that it calls. */
static const char *find_pools_entry(const struct stacks *stacks, struct stack_test *works)
{
	for (uint32_t stack = 1; stack < stacks_count(stacks); stack++)
		if (stack_test_passes(works, stack) && entry_of(stacks, stack))
			return entry_of(stacks, stack);
	return NULL;
}

static bool began_in(const struct trace *trace, const struct thread *thread, const char *entry)
{
	const char *found = NULL;
	for (size_t i = 0; !found && i < thread->samples.count; i++)
		found = entry_of(&trace->stacks, thread->samples.items[i].stack);
	for (size_t i = 0; !found && i < thread->spans.count; i++)
		found = entry_of(&trace->stacks, span_kind(trace, &thread->spans.items[i])->stack);
	return found && strcmp(found, entry) == 0;
}

struct pool {
	uint32_t pid, threads;
	bool has_worked;
	VEC(struct interval) free_times; /* in which one of its threads may have been free */
};

static void add_thread(struct pool *pool, const struct trace *trace, const struct thread *thread,
		       struct stack_test *works)
{
	pool->pid = thread->pid;
	pool->threads++;
	vec_foreach (sample, &thread->samples)
		pool->has_worked |= stack_test_passes(works, sample->stack);
	vec_foreach (span, &thread->spans) {
		const struct span_kind *kind = span_kind(trace, span);
		bool is_at_work = stack_test_passes(works, kind->stack);
		pool->has_worked |= is_at_work;
		/* A thread that is preempted in its own code has no user stack. */
		if (!is_at_work && kind->state != SPAN_RUNNING && !(kind->flags & SPAN_PREEMPTED))
			vec_push(&pool->free_times,
				 (struct interval){ span->start_ns, span_end_ns(thread, span) });
	}
	vec_push(&pool->free_times, (struct interval){ thread->end_ns, UINT64_MAX });
}

static uint64_t full_ns(struct pool *pool, struct interval time)
{
	uint64_t ns = 0;
	vec_sort(&pool->free_times, interval_compare_starts);
	vec_foreach (gap, &pool->free_times) {
		ns += MAX(MIN(gap->start_ns, time.end_ns), time.start_ns) - time.start_ns;
		time.start_ns = MAX(time.start_ns, gap->end_ns);
	}
	return ns;
}

struct full_pool full_pool_find(const struct trace *trace, struct interval time)
{
	static const char *const work[] = { "uv__fs_work", "uv__queue_work", "uv__getaddrinfo_work",
					    "node::ThreadPoolWork::*", NULL };
	CLEANUP(stack_test_deinit) struct stack_test works = { &trace->stacks, .patterns = work };
	struct full_pool fullest = { 0 };
	const char *entry = find_pools_entry(&trace->stacks, &works);
	if (!entry)
		return fullest;
	CLEANUP(map_deinit) struct map pools = { 0 };
	vec_foreach (thread, &trace->threads) {
		if (thread->role != ROLE_TARGET || !began_in(trace, thread, entry))
			continue;
		struct map_entry *slot = map_slot(&pools, thread->pid);
		slot->pointer = slot->pointer ?: xcalloc(1, sizeof(struct pool));
		add_thread(slot->pointer, trace, thread, &works);
	}
	/* Another program's threads may begin in a function of the same name. */
	map_foreach (slot, &pools) {
		struct pool *pool = slot->pointer;
		uint64_t ns = pool->has_worked ? full_ns(pool, time) : 0;
		if (ns > MAX(fullest.ns, (time.end_ns - time.start_ns) / LEAST_ONE_IN))
			fullest = (struct full_pool){ pool->pid, pool->threads, ns };
		vec_deinit(&pool->free_times);
		free(pool);
	}
	return fullest;
}
