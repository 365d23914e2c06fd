#include "explain/analysis/explanation.h"

#include "base/alloc.h"
#include "trace/waits/sleeps.h"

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

static struct explanation *create(const struct trace *trace, const struct explain_options *options)
{
	struct explanation *explanation = xcalloc(1, sizeof(*explanation));
	explanation->trace = trace;
	explanation->options = *options;
	explanation->causes.ids.trace = trace;
	explanation->sites.stacks = explanation->causes.stacks = &trace->stacks;
	selection_init(&explanation->selection, trace, options->filter);
	explanation->from_ns = explanation->selection.from_ns;
	explanation->to_ns = explanation->selection.to_ns;
	explanation->actors_of_names = xcalloc(trace->names.count, sizeof(uint32_t));
	return explanation;
}

struct explanation *explanation_create(const struct trace *trace,
				       const struct explain_options *options)
{
	struct explanation *explanation = create(trace, options);
	find_kernel_names(explanation);
	return explanation;
}

struct explanation *explanation_create_part(const struct explanation *whole,
					    const struct trace *trace)
{
	struct explanation *part = create(trace, &whole->options);
	part->whole = whole;
	part->kernel_names = xmemdup(whole->kernel_names, trace->names.count * sizeof(bool));
	return part;
}

static void requests_deinit(struct request_findings *requests)
{
	vec_foreach (found, &requests->services) {
		for (int kind = 0; kind < BAND_COUNT; kind++) {
			explanation_destroy(found->bands[kind].explanation);
			map_deinit(&found->bands[kind].queued_ns);
		}
	}
	vec_deinit(&requests->services);
	free(requests->bands);
	lanes_destroy(requests->lanes);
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
	map_deinit(&wait->ns_by_cause_and_job);
}

void explanation_destroy(struct explanation *explanation)
{
	if (!explanation)
		return;
	requests_deinit(&explanation->requests);
	selection_deinit(&explanation->selection);
	causes_deinit(&explanation->causes);
	deadlocks_deinit(&explanation->deadlocks);
	vec_foreach (wait, &explanation->waits)
		wait_deinit(wait);
	vec_deinit(&explanation->waits);
	shares_deinit(&explanation->idle_places);
	running_time_deinit(&explanation->running);
	vec_deinit(&explanation->witnesses);
	interner_deinit(&explanation->end_keys);
	vec_deinit(&explanation->causes_by_end_key);
	vec_deinit(&explanation->reasons_by_sample);
	wait_sites_deinit(&explanation->sites);
	idle_destroy(explanation->idle);
	free(explanation->kernel_names);
	free(explanation->actors_of_names);
	free(explanation);
}

const struct wait *explanation_wait(const struct explanation *explanation, uint32_t number)
{
	const struct wait *wait = explanation->waits.items;
	while (wait->number != number)
		wait++;
	return wait;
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

uint64_t explanation_describe_end(const struct explanation *explanation, struct far_end *end,
				  const struct appearance *last)
{
	const struct trace *trace = explanation->trace;
	const struct span_kind *kind = &trace->kinds.items[last->span ? last->span->kind : 0];
	uint64_t until_ns = UINT64_MAX;
	end->end = kind->end;
	end->object = kind->object;
	end->flags = kind->flags & SPAN_CAUSE_FLAGS;
	end->limit = kind->state == SPAN_RUNNING ? 0 : kind->limit;
	end->stack = kind->state == SPAN_RUNNING && last->span
			     ? thread_sample_at(&trace->threads.items[last->thread], last->span,
						last->time_ns, &until_ns)
			     : kind->stack;
	return until_ns;
}

static enum reason reason_of_sample(struct explanation *explanation, uint32_t stack)
{
	uint8_t *known = vec_slot(&explanation->reasons_by_sample, stack);
	if (!*known)
		*known = 1 + reason_of_stack(&explanation->trace->stacks, stack, false);
	return *known - 1;
}

struct activity explanation_activity(struct explanation *explanation, const struct far_end *end)
{
	const struct trace *trace = explanation->trace;
	struct activity activity = {
		.end = end->end,
		.thread = explanation_name(explanation, end->thread),
		.program = trace->processes.jobs.items[end->client ? end->client_job : end->job]
				   .program,
		.flags = end->flags,
		.limit = end->limit ? &trace->limits.items[end->limit] : NULL
	};
	struct span_kind sleep = { .flags = end->flags,
				   .stack = end->stack,
				   .object = end->object };
	if (end->end == CHAIN_END_RUNNING)
		activity.site.reason = reason_of_sample(explanation, end->stack);
	else if (end->end != CHAIN_END_RUNNABLE)
		activity.site = sleep_site(trace, &explanation->sites, &sleep);
	const struct trace_object *object = &trace->objects.items[end->object];
	if (object->socket.side == SOCKET_CONNECTED && !end->client && !activity.site.reason &&
	    (activity.site.class == WAIT_POLL || activity.site.class == WAIT_SOCKET_READ ||
	     !end->stack))
		activity.callee = object;
	if (end->client) {
		activity.client = explanation_name(explanation, end->client);
		activity.client_site = *wait_sites_get(&explanation->sites, end->client_stack);
	}
	return activity;
}

struct cause *explanation_cause_of(struct explanation *explanation, const struct far_end *end)
{
	uint32_t stack = end->end == CHAIN_END_RUNNING ? reason_of_sample(explanation, end->stack)
			 : end->end == CHAIN_END_RUNNABLE ? 0
							  : end->stack;
	uint32_t key[] = { end->end,
			   end->thread,
			   end->job,
			   stack,
			   end->object,
			   end->limit,
			   end->flags,
			   end->client,
			   end->client ? end->client_job : 0,
			   end->client ? end->client_stack : 0 };
	struct cause **cause = vec_slot(&explanation->causes_by_end_key,
					intern(&explanation->end_keys, key, sizeof(key)));
	if (!*cause) {
		struct activity activity = explanation_activity(explanation, end);
		*cause = causes_find(&explanation->causes, &activity);
	}
	return *cause;
}

struct cause *explanation_add_end(struct explanation *explanation, const struct far_end *end)
{
	struct cause *cause = explanation_cause_of(explanation, end);
	causes_add(&explanation->causes, cause, end->stack, end->ns);
	shares_add(&cause->jobs, end->client ? end->client_job : end->job, end->ns);
	shares_add(&cause->objects, explanation_object(explanation, end->object), end->ns);
	if (end->client)
		shares_add(&cause->client_stacks, end->client_stack, end->ns);
	return cause;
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
