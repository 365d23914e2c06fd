#include "trace/joins/holder_finder.h"

#include "base/alloc.h"
#include "base/clock.h"

/* A parent whose time has run out ends its child within this time. */
#define KILL_AFTER_TIMEOUT_NS NS_PER_S

#define SEVERAL UINT32_MAX

typedef VEC(uint32_t) thread_list;

/* What the sleeps on one mutex say of it. */
struct mutex {
	uint64_t unlocked_ns; /* when it was last seen to be unlocked */
	uint64_t read_ns;     /* when its owner was last read */
	uint32_t owner_tid;
};

struct holder_finder {
	struct joiner *joiner;
	const struct trace *trace;
	/*
	 * Each of these three has a thread_list for a key. Children are their processes' first
	 * threads.
	 */
	struct map by_tid, by_pid, children_by_pid;
	struct map holder_by_hold; /* the index in the trace's holders plus 1, or SEVERAL */
	struct interner mutex_ids; /* by process and address */
	VEC(struct mutex) mutexes;
	struct stack_test waits_for_child;
};

static void add_to_list(struct map *lists, uint32_t key, uint32_t thread)
{
	struct map_entry *entry = map_slot(lists, key);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(thread_list));
	vec_push((thread_list *)entry->pointer, thread);
}

static void lists_deinit(struct map *lists)
{
	map_foreach (entry, lists) {
		vec_deinit((thread_list *)entry->pointer);
		free(entry->pointer);
	}
	map_deinit(lists);
}

static uint32_t parent_pid_of(const struct trace *trace, const struct thread *thread)
{
	const struct process *processes = trace->processes.by_id.items;
	if (thread->parent)
		return trace->threads.items[thread->parent].pid;
	return processes[processes[thread_process_at(thread, 0)].parent].pid;
}

static void index_threads(struct holder_finder *finder)
{
	const struct trace *trace = finder->trace;
	for (uint32_t id = 1; id < trace->threads.count; id++) {
		const struct thread *thread = &trace->threads.items[id];
		if (!(thread->flags & THREAD_GOROUTINE))
			add_to_list(&finder->by_tid, thread->tid, id);
		add_to_list(&finder->by_pid, thread->pid, id);
		if (thread_is_first(thread) && thread->spans.count)
			add_to_list(&finder->children_by_pid, parent_pid_of(trace, thread), id);
	}
}

static struct mutex *mutex_of(struct holder_finder *finder, const struct thread *thread,
			      const struct span_kind *sleep)
{
	uint64_t key[] = { thread->pid, finder->trace->objects.items[sleep->object].address };
	return vec_slot(&finder->mutexes, intern(&finder->mutex_ids, key, sizeof(key)));
}

static void read_mutexes(struct holder_finder *finder)
{
	const struct trace *trace = finder->trace;
	vec_foreach (thread, &trace->threads) {
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (!object_is_futex(&trace->objects.items[kind->object]))
				continue;
			struct mutex *mutex = mutex_of(finder, thread, kind);
			if (kind->owner_tid && span->start_ns >= mutex->read_ns) {
				mutex->read_ns = span->start_ns;
				mutex->owner_tid = kind->owner_tid;
			}
			if (!(kind->flags & SPAN_UNENDED) &&
			    span_end_ns(thread, span) > mutex->unlocked_ns &&
			    !joiner_is_timed_out(finder->joiner, kind) &&
			    !joiner_is_signalled(finder->joiner, kind))
				mutex->unlocked_ns = span_end_ns(thread, span);
		}
	}
}

struct holder_finder *holder_finder_create(struct joiner *joiner)
{
	static const char *const for_child[] = { "do_wait", "kernel_wait4", "kernel_waitid", NULL };
	const struct trace *trace = joiner->trace;
	struct holder_finder *finder = xmalloc(sizeof(*finder));
	*finder = (struct holder_finder){
		joiner, trace, .waits_for_child = { &trace->stacks, .patterns = for_child }
	};
	index_threads(finder);
	for (size_t i = 0; i < trace->holders.count; i++) {
		struct map_entry *entry =
			map_slot(&finder->holder_by_hold, trace->holders.items[i].hold);
		entry->value = entry->value ? SEVERAL : i + 1;
	}
	return finder;
}

void holder_finder_destroy(struct holder_finder *finder)
{
	lists_deinit(&finder->by_tid);
	lists_deinit(&finder->by_pid);
	lists_deinit(&finder->children_by_pid);
	map_deinit(&finder->holder_by_hold);
	interner_deinit(&finder->mutex_ids);
	vec_deinit(&finder->mutexes);
	stack_test_deinit(&finder->waits_for_child);
	free(finder);
}

static bool is_alive(const struct trace *trace, const struct thread *thread, uint64_t time_ns)
{
	const struct span *span = thread_span_at(thread, time_ns);
	if (span)
		return !(span_kind(trace, span)->flags & SPAN_NOT_STARTED);
	return !(thread->flags & THREAD_EXITED);
}

/* Returns the threads of a list that are alive: none, one, or the first of several. */
static struct found_holder find_alive(const struct holder_finder *finder, const struct map *lists,
				      uint32_t key, uint64_t time_ns)
{
	const thread_list *threads = key ? map_get_pointer(lists, key) : NULL;
	struct found_holder found = { 0 };
	for (size_t i = 0; threads && i < threads->count; i++) {
		if (!is_alive(finder->trace, &finder->trace->threads.items[threads->items[i]],
			      time_ns))
			continue;
		if (found.thread)
			return (struct found_holder){ found.thread, false };
		found = (struct found_holder){ threads->items[i], true };
	}
	return found;
}

/* A mutex stays held when its owner ends. */
static struct found_holder find_by_tid(const struct holder_finder *finder, uint32_t tid,
				       uint64_t time_ns)
{
	struct found_holder found = find_alive(finder, &finder->by_tid, tid, time_ns);
	const thread_list *threads = map_get_pointer(&finder->by_tid, tid);
	return found.thread || !threads ? found : (struct found_holder){ *vec_last(threads), true };
}

/* The owner is read when a sleep begins, so it is still true only if no unlock has come since. */
static uint32_t owner_of(struct holder_finder *finder, const struct thread *thread,
			 const struct span *sleep)
{
	const struct span_kind *kind = span_kind(finder->trace, sleep);
	if (kind->end == CHAIN_END_TIMER)
		return kind->owner_tid;
	if (!finder->mutexes.count)
		read_mutexes(finder);
	const struct mutex *mutex = mutex_of(finder, thread, kind);
	return mutex->read_ns >= mutex->unlocked_ns ? mutex->owner_tid : 0;
}

/* `timeout` waits for a signal, gets that of its own timer, and ends its child. */
static struct found_holder find_child(struct holder_finder *finder, const struct thread *thread,
				      const struct span *sleep)
{
	const struct span_kind *kind = span_kind(finder->trace, sleep);
	if (!stack_test_passes(&finder->waits_for_child, kind->stack) &&
	    !stack_test_passes(&finder->joiner->waits_for_signal, kind->stack))
		return (struct found_holder){ 0 };
	uint64_t end_ns = span_end_ns(thread, sleep);
	struct found_holder found = find_alive(finder, &finder->children_by_pid, thread->pid,
					       end_ns - (end_ns - sleep->start_ns) / 10 - 1);
	const struct thread *child = &finder->trace->threads.items[found.thread];
	bool ends_with_it =
		kind->flags & SPAN_UNENDED ||
		(child->flags & THREAD_EXITED && child->end_ns < end_ns + KILL_AFTER_TIMEOUT_NS);
	return found.is_exact && ends_with_it ? found : (struct found_holder){ 0 };
}

struct found_holder holder_finder_find(struct holder_finder *finder, uint32_t id,
				       const struct span *sleep, uint32_t hold)
{
	const struct trace *trace = finder->trace;
	const struct thread *thread = &trace->threads.items[id];
	const struct span_kind *kind = span_kind(trace, sleep);
	uint64_t middle_ns = sleep->start_ns + (span_end_ns(thread, sleep) - sleep->start_ns) / 2;
	uint64_t index = hold ? map_get(&finder->holder_by_hold, hold) : 0;
	if (index && index != SEVERAL) {
		struct holder holder = trace->holders.items[index - 1];
		if (holder.tid)
			return find_by_tid(finder, holder.tid, middle_ns);
		/*
		 * A process may keep both ends of a pipe, for its signal handlers or its other
		 * threads.
		 */
		bool is_own = holder.pid == thread->pid;
		struct found_holder found =
			find_alive(finder, &finder->by_pid, holder.pid, middle_ns);
		bool is_lock =
			trace->objects.items[kind->object].type == OBJECT_FILE && !found.is_exact;
		return is_own && !is_lock ? (struct found_holder){ 0 } : found;
	}
	if (object_is_futex(&trace->objects.items[kind->object])) {
		uint32_t owner = owner_of(finder, thread, sleep);
		return owner ? find_by_tid(finder, owner, middle_ns) : (struct found_holder){ 0 };
	}
	return finder->joiner->scope == JOIN_ALL ? find_child(finder, thread, sleep)
						 : (struct found_holder){ 0 };
}
