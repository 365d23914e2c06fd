#include "explain/analysis/wait_causes.h"

#include "base/alloc.h"

struct wait_group {
	uint32_t wait, job;
};

static void add_far_end(struct explanation *explanation, struct far_end end,
			struct wait_group group)
{
	if (!end.has_waker)
		end.job = group.job;
	if (end.client_is_waiter)
		end.client_job = group.job;
	struct cause *cause = explanation_add_end(explanation, &end);
	if (end.end == CHAIN_END_RUNNABLE && end.holder)
		shares_add(&cause->cpu_holders, explanation_actor(explanation, end.holder), end.ns);

	struct wait *wait = &explanation->waits.items[group.wait - 1];
	shares_add(&wait->causes, cause->id, end.ns);
	map_slot(&wait->ns_by_cause_and_job,
		 map_pair(cause->id, end.client ? end.client_job : end.job))
		->value += end.ns;
	/* The time that a thread's own call spends in kernel threads is still its own. */
	if (end.has_waker && !end.client_is_waiter) {
		cause->others_ns += end.ns;
		shares_add(&wait->others_causes, cause->id, end.ns);
	}
}

/* The sweep tells far ends apart by group, so each wait is one group for each job that is in it. */
struct grouper {
	const struct trace *trace;
	uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span);
	void *context;
	struct map numbers;
	VEC(struct wait_group) groups;
};

static uint32_t group_of(void *context, uint32_t thread, const struct span *span)
{
	struct grouper *grouper = context;
	struct wait_group group = { .wait = grouper->wait_of(grouper->context, thread, span) };
	if (!group.wait)
		return 0;
	group.job = thread_job_at(grouper->trace, &grouper->trace->threads.items[thread],
				  span->start_ns);
	struct map_entry *entry = map_slot(&grouper->numbers, map_pair(group.wait, group.job));
	if (!entry->value) {
		vec_push(&grouper->groups, group);
		entry->value = grouper->groups.count;
	}
	return entry->value;
}

void wait_causes_find(struct explanation *explanation,
		      uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span),
		      void *context)
{
	struct grouper grouper = { explanation->trace, wait_of, .context = context };
	far_end_vec ends = { 0 };
	far_ends_find(&ends, explanation->trace,
		      &(struct far_end_options){ .filter = explanation->selection.filter,
						 .kernel_names = explanation->kernel_names,
						 .group_of = group_of,
						 .context = &grouper });
	vec_foreach (end, &ends)
		add_far_end(explanation, *end, *vec_slot(&grouper.groups, end->group - 1));
	map_deinit(&grouper.numbers);
	vec_deinit(&grouper.groups);
	vec_deinit(&ends);
}
