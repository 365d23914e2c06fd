#include "explain/analysis/wait_causes.h"

#include "base/alloc.h"
#include "collapse/chains/far_ends.h"

/* Many far ends have the same cause, which is looked up only for the first of them. */
struct cause_cache {
	struct interner keys;
	VEC(struct cause *) causes; /* by key */
};

static struct cause *cause_of(struct explanation *explanation, struct cause_cache *cache,
			      const struct far_end *end)
{
	bool slept = end->end != CHAIN_END_RUNNING && end->end != CHAIN_END_RUNNABLE;
	uint32_t stack = slept ? end->stack : 0;
	uint32_t key[] = { end->end, end->thread, stack, end->client, end->client_stack };
	struct cause **cause = vec_slot(&cache->causes, intern(&cache->keys, key, sizeof(key)));
	if (*cause)
		return *cause;

	struct activity activity = { .end = end->end,
				     .thread = explanation_name(explanation, end->thread),
				     .site = *wait_sites_get(&explanation->sites, stack) };
	if (end->client) {
		activity.client = explanation_name(explanation, end->client);
		activity.client_path = wait_sites_get(&explanation->sites, end->client_stack)->path;
	}
	return *cause = causes_find(&explanation->causes, &activity);
}

static void add_far_end(struct explanation *explanation, struct cause *cause,
			const struct far_end *end)
{
	causes_add(&explanation->causes, cause, end->stack, end->ns);
	shares_add(&cause->objects, explanation_object(explanation, end->object), end->ns);
	if (end->end == CHAIN_END_RUNNABLE && end->holder)
		shares_add(&cause->cpu_holders, explanation_actor(explanation, end->holder),
			   end->ns);

	struct wait *wait = &explanation->waits.items[end->group - 1];
	shares_add(&wait->causes, cause->id, end->ns);
	/* The time that a thread's own call spends in kernel threads is still its own. */
	if (end->has_waker && !end->client_is_waiter) {
		cause->others_ns += end->ns;
		shares_add(&wait->others_causes, cause->id, end->ns);
	}
}

void wait_causes_find(struct explanation *explanation,
		      uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span),
		      void *context)
{
	far_end_vec ends = { 0 };
	far_ends_find(&ends, explanation->trace,
		      &(struct far_end_options){ .filter = explanation->selection.filter,
						 .kernel_names = explanation->kernel_names,
						 .group_of = wait_of,
						 .context = context });
	struct cause_cache cache = { 0 };
	vec_foreach (end, &ends)
		add_far_end(explanation, cause_of(explanation, &cache, end), end);
	interner_deinit(&cache.keys);
	vec_deinit(&cache.causes);
	vec_deinit(&ends);
}
