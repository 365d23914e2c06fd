#include "explain/analysis/explanation.h"

#include "base/alloc.h"

/* Perf text does not mark kernel threads, but the stacks in which they sleep give them away. */
static void find_kernel_names(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	explanation->kernel_names = xcalloc(trace->names.count, sizeof(bool));
	vec_foreach (thread, &trace->threads)
		explanation->kernel_names[thread->name] |= !!(thread->flags & THREAD_KERNEL);
	vec_foreach (kind, &trace->kinds)
		if (kind->state == SPAN_ASLEEP &&
		    wait_sites_get(&explanation->sites, kind->stack)->in_kernel_thread)
			explanation->kernel_names[kind->name] = true;
	explanation->kernel_names[0] = false;
}

struct explanation *explanation_create(const struct trace *trace,
				       const struct explain_options *options)
{
	struct explanation *explanation = xcalloc(1, sizeof(*explanation));
	explanation->trace = trace;
	explanation->options = *options;
	explanation->sites.stacks = explanation->causes.stacks = &trace->stacks;
	selection_init(&explanation->selection, trace, options->filter);
	explanation->from_ns = explanation->selection.from_ns;
	explanation->to_ns = explanation->selection.to_ns;
	explanation->actors_of_names = xcalloc(trace->names.count, sizeof(uint32_t));
	find_kernel_names(explanation);
	return explanation;
}

static void wait_deinit(struct wait *wait)
{
	shares_deinit(&wait->stacks);
	shares_deinit(&wait->objects);
	shares_deinit(&wait->threads);
	shares_deinit(&wait->wakers);
	shares_deinit(&wait->cpu_holders);
	shares_deinit(&wait->owners);
	shares_deinit(&wait->causes);
	shares_deinit(&wait->others_causes);
}

void explanation_destroy(struct explanation *explanation)
{
	if (!explanation)
		return;
	selection_deinit(&explanation->selection);
	causes_deinit(&explanation->causes);
	deadlocks_deinit(&explanation->deadlocks);
	vec_foreach (wait, &explanation->waits)
		wait_deinit(wait);
	vec_deinit(&explanation->waits);
	shares_deinit(&explanation->idle_places);
	shares_deinit(&explanation->running_threads);
	wait_sites_deinit(&explanation->sites);
	idle_destroy(explanation->idle);
	free(explanation->kernel_names);
	free(explanation->actors_of_names);
	free(explanation);
}

uint32_t explanation_name_in(const struct explanation *explanation, uint32_t thread,
			     const struct span *span)
{
	const struct trace *trace = explanation->trace;
	return (span ? span_kind(trace, span)->name : 0) ?: trace->threads.items[thread].name;
}

const struct idle *explanation_idle(struct explanation *explanation)
{
	if (!explanation->idle)
		explanation->idle = idle_create(explanation->trace);
	return explanation->idle;
}

struct activity explanation_activity(struct explanation *explanation, uint32_t name,
				     const struct span_kind *kind)
{
	struct activity activity = { .end = kind->end,
				     .thread = explanation_name(explanation, name) };
	if (kind->state == SPAN_ASLEEP)
		activity.site = *wait_sites_get(&explanation->sites, kind->stack);
	return activity;
}

uint32_t explanation_actor(struct explanation *explanation, uint32_t name)
{
	uint32_t *actor = &explanation->actors_of_names[name];
	if (!*actor)
		*actor = share_id_of_thread(&explanation->causes.ids,
					    explanation_name(explanation, name));
	return *actor;
}

uint32_t explanation_object(struct explanation *explanation, uint32_t object)
{
	return share_id_of_object(&explanation->causes.ids, explanation->trace, object);
}

uint32_t explanation_cpu_holder(struct explanation *explanation, const struct thread *thread,
				const struct span *span)
{
	if (span->other == THREAD_IDLE || span->other == THREAD_UNKNOWN)
		return 0;
	const struct trace *trace = explanation->trace;
	return explanation_actor(explanation,
				 thread_name_at(trace, &trace->threads.items[span->other],
						span_end_ns(thread, span) - 1));
}
