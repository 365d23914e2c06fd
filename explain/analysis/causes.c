#include "explain/analysis/causes.h"

#include "base/alloc.h"

/* An interrupt that no frame identifies is the disk's if it ended a wait for the disk. */
static enum chain_end end_of(const struct activity *activity)
{
	if (activity->end == CHAIN_END_INTERRUPT && activity->site.class == WAIT_DISK)
		return CHAIN_END_DISK;
	return activity->end;
}

/* Returns a cause that has only the members that tell it from others. */
static struct cause identify(struct causes *causes, const struct activity *activity)
{
	struct share_ids *ids = &causes->ids;
	struct cause cause = {
		.end = end_of(activity),
		.thread = share_ids_actor(ids, share_id_of_thread(ids, activity->thread)).thread,
		.client = share_ids_keep(ids, activity->client),
	};
	const struct call_path *path = cause.client ? &activity->client_path : &activity->site.path;
	bool slept = cause.end != CHAIN_END_RUNNING && cause.end != CHAIN_END_RUNNABLE;
	if (!path->call || !(slept || cause.client))
		return cause;
	cause.path.call = share_ids_keep(ids, path->call);
	for (size_t i = 0; i < ARRAY_SIZE(path->callers); i++)
		cause.path.callers[i] = share_ids_keep(ids, path->callers[i]);
	cause.is_nap =
		!cause.client && cause.end == CHAIN_END_TIMER && activity->site.class == WAIT_NAP;
	return cause;
}

static uint32_t id_of(struct causes *causes, const struct cause *cause)
{
	const uintptr_t key[] = { cause->end,
				  cause->is_nap,
				  (uintptr_t)cause->thread,
				  (uintptr_t)cause->client,
				  (uintptr_t)cause->path.call,
				  (uintptr_t)cause->path.callers[0],
				  (uintptr_t)cause->path.callers[1] };
	return intern(&causes->keys, key, sizeof(key));
}

uint32_t causes_activity_id(struct causes *causes, const struct activity *activity)
{
	struct activity own = { .end = end_of(activity), .thread = activity->thread };
	if (!activity->site.in_kernel_thread)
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

static void find_hot_spots(struct cause *cause, const struct stacks *stacks)
{
	CLEANUP(interner_deinit) struct interner names = { 0 }, keys = { 0 };
	CLEANUP(shares_deinit) struct shares spots = { 0 };
	VEC(struct sample_site) sites = { 0 }; /* by key */
	uint64_t sampled_ns = 0;
	vec_foreach (portion, &cause->stacks.portions) {
		struct sample_site site = sample_site_of_stack(stacks, portion->id);
		if (site.kind == SAMPLE_NO_STACK)
			continue;
		uint32_t key[] = { site.kind, intern(&names, site.name, site.name_length) };
		uint32_t id = intern(&keys, key, sizeof(key));
		*vec_slot(&sites, id) = site;
		shares_add(&spots, id, portion->ns);
		sampled_ns += portion->ns;
	}
	shares_rank(&spots);
	vec_foreach (spot, &spots.portions)
		vec_push(&cause->hot_spots,
			 (struct hot_spot){ *vec_slot(&sites, spot->id), spot->ns });
	vec_deinit(&sites);
	/*
	 * Samples stand for the time that has none, unless they are too few to say much about it.
	 */
	cause->hot_spots_whole_ns = sampled_ns < cause->ns / 4 ? cause->ns : sampled_ns;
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
		shares_rank(&cause->stacks);
		shares_rank(&cause->objects);
		shares_rank(&cause->cpu_holders);
		shares_rank(&cause->routes);
		if (cause->end == CHAIN_END_RUNNING)
			find_hot_spots(cause, causes->stacks);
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
		shares_deinit(&cause->stacks);
		shares_deinit(&cause->objects);
		shares_deinit(&cause->cpu_holders);
		shares_deinit(&cause->routes);
		vec_deinit(&cause->hot_spots);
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
