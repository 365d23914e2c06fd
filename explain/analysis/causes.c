#include "explain/analysis/causes.h"

#include "base/alloc.h"

/*
 * An interrupt that no frame identifies is the disk's if it ended a wait for the disk. A nap that
 * the trace cut short would have ended as any other.
 */
static enum chain_end end_of(const struct activity *activity)
{
	if (activity->flags & SPAN_DEADLOCKED)
		return CHAIN_END_DEADLOCK;
	if (activity->end == CHAIN_END_INTERRUPT && activity->site.class == WAIT_DISK)
		return CHAIN_END_DISK;
	if (activity->end == CHAIN_END_NEVER_WOKEN && activity->site.class == WAIT_NAP)
		return CHAIN_END_TIMER;
	return activity->end;
}

static enum reason reason_of(const struct activity *activity, const struct cause *cause)
{
	if (cause->end == CHAIN_END_DEADLOCK)
		return REASON_DEADLOCK;
	if (activity->limit)
		return activity->limit->quota_ns ? REASON_CPU_THROTTLED : REASON_IO_THROTTLED;
	if (activity->client_site.reason || activity->site.reason)
		return activity->client_site.reason ?: activity->site.reason;
	if (activity->flags & SPAN_POLLS_LOCK)
		return REASON_LOCK_POLLING;
	if (activity->flags & SPAN_PUT_ASIDE)
		return REASON_PUT_ASIDE;
	return cause->is_stuck ? REASON_STUCK : activity->callee ? REASON_CALL : REASON_NONE;
}

/* Returns a cause that has only the members that tell it from others, and its class and label. */
static struct cause identify(struct causes *causes, const struct activity *activity)
{
	struct share_ids *ids = &causes->ids;
	struct cause cause = {
		.end = end_of(activity),
		.limit = activity->limit,
		.thread = share_ids_actor(ids, share_id_of_thread(ids, activity->thread)).thread,
		.program = share_ids_keep(ids, activity->program),
		.client = share_ids_keep(ids, activity->client),
	};
	/* The tries for a lock that timed out are as unended as the last one. */
	if (cause.end == CHAIN_END_TIMER && activity->flags & SPAN_UNENDED &&
	    activity->site.class == WAIT_LOCK)
		cause.end = CHAIN_END_NEVER_WOKEN;
	cause.is_stuck = cause.end == CHAIN_END_NEVER_WOKEN && activity->flags & SPAN_STUCK;
	cause.reason = reason_of(activity, &cause);
	cause.callee = cause.reason == REASON_CALL ? activity->callee : NULL;
	const struct wait_site *site = cause.client ? &activity->client_site : &activity->site;
	bool slept = cause.end != CHAIN_END_RUNNING && cause.end != CHAIN_END_RUNNABLE;
	if (!site->path.call || !(slept || cause.client))
		return cause;
	cause.class = site->class;
	cause.label = site->label;
	cause.path.call = share_ids_keep(ids, site->path.call);
	for (size_t i = 0; i < ARRAY_SIZE(site->path.callers); i++)
		cause.path.callers[i] = share_ids_keep(ids, site->path.callers[i]);
	/* Without the kernel's names, a timer is only known as an interrupt. */
	cause.is_nap = !cause.client && site->class == WAIT_NAP &&
		       (cause.end == CHAIN_END_TIMER || cause.end == CHAIN_END_INTERRUPT);
	return cause;
}

static uint32_t id_of(struct causes *causes, const struct cause *cause)
{
	const uintptr_t key[] = { cause->end,
				  cause->reason,
				  cause->is_nap,
				  cause->is_stuck,
				  (uintptr_t)cause->limit,
				  (uintptr_t)cause->callee,
				  (uintptr_t)cause->thread,
				  (uintptr_t)cause->program,
				  (uintptr_t)cause->client,
				  (uintptr_t)cause->path.call,
				  (uintptr_t)cause->path.callers[0],
				  (uintptr_t)cause->path.callers[1] };
	return intern(&causes->keys, key, sizeof(key));
}

bool causes_are_alike(const struct cause *a, const struct cause *b)
{
	const char *texts[][2] = { { a->thread, b->thread },
				   { a->program, b->program },
				   { a->client, b->client },
				   { a->path.call, b->path.call },
				   { a->path.callers[0], b->path.callers[0] },
				   { a->path.callers[1], b->path.callers[1] } };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (strcmp(texts[i][0] ?: "", texts[i][1] ?: "") != 0)
			return false;
	return a->end == b->end && a->reason == b->reason;
}

uint32_t causes_activity_id(struct causes *causes, const struct activity *activity)
{
	struct activity own = { .end = end_of(activity),
				.thread = activity->thread,
				.flags = activity->flags,
				.limit = activity->limit,
				.callee = activity->callee };
	if (!activity->site.in_kernel_thread && own.end != CHAIN_END_RUNNING)
		own.site = activity->site;
	struct cause cause = identify(causes, &own);
	return id_of(causes, &cause);
}

struct cause *causes_find(struct causes *causes, const struct activity *activity)
{
	struct cause cause = identify(causes, activity);
	cause.id = id_of(causes, &cause);
	struct cause **slot = vec_slot(&causes->by_id, cause.id);
	if (!*slot) {
		cause.activity = causes_activity_id(causes, activity);
		*slot = xmemdup(&cause, sizeof(cause));
	}
	return *slot;
}

void causes_add(struct causes *causes, struct cause *cause, uint32_t stack, uint64_t ns)
{
	shares_add(&cause->stacks, stack, ns);
	cause->ns += ns;
	causes->total_ns += ns;
}

static void apply_to_shares(struct cause *cause, void (*apply)(struct shares *))
{
	struct shares *all[] = { &cause->stacks,  &cause->client_stacks, &cause->jobs,
				 &cause->objects, &cause->cpu_holders,   &cause->routes };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		apply(all[i]);
}

/* A function may wait on several of its lines. The cause is told by the one with the most time. */
static void find_source(struct cause *cause, const struct stacks *stacks)
{
	uint32_t stack =
		shares_top_known(cause->client ? &cause->client_stacks : &cause->stacks).id;
	struct call_path path = wait_site_of_stack(stacks, stack).path;
	cause->path.entry = path.entry;
	cause->path.source = path.source;
}

static int largest_first(const void *left, const void *right)
{
	const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->id, b->id);
}

void causes_rank(struct causes *causes)
{
	vec_foreach (slot, &causes->by_id) {
		struct cause *cause = *slot;
		if (!cause || !cause->ns)
			continue;
		apply_to_shares(cause, shares_rank);
		if (cause->end == CHAIN_END_RUNNING)
			cause->hot_spots =
				hot_spots_find(causes->stacks, &cause->stacks, cause->ns);
		if (cause->path.callers[0])
			find_source(cause, causes->stacks);
		vec_push(&causes->ranked, cause);
	}
	vec_sort(&causes->ranked, largest_first);
}

void causes_deinit(struct causes *causes)
{
	vec_foreach (slot, &causes->by_id) {
		struct cause *cause = *slot;
		if (!cause)
			continue;
		apply_to_shares(cause, shares_deinit);
		shares_deinit(&cause->processes);
		vec_deinit(&cause->hot_spots.ranked);
		free(cause);
	}
	vec_deinit(&causes->by_id);
	vec_deinit(&causes->ranked);
	share_ids_deinit(&causes->ids);
	interner_deinit(&causes->keys);
}

uint64_t causes_unexplained_ns(const struct causes *causes)
{
	uint64_t ns = 0;
	vec_foreach (cause, &causes->ranked)
		if ((*cause)->end == CHAIN_END_UNTRACED || (*cause)->end == CHAIN_END_WAKER_UNKNOWN)
			ns += (*cause)->ns;
	return ns;
}
