#include "collapse/chains/end_tracker.h"

static void find_like_ids(struct end_tracker *tracker)
{
	const struct trace *trace = tracker->trace;
	CLEANUP(map_deinit) struct map firsts = { 0 };
	for (uint32_t name = 0; name < trace->names.count; name++) {
		struct map_entry *first = map_slot(
			&firsts, map_pair(display_merged_name(&tracker->steps->display, name),
					  tracker->options->kernel_names[name]));
		first->value = first->value ?: name;
		vec_push(&tracker->like_names, first->value);
	}
	map_clear(&firsts);
	for (uint32_t job = 0; job < trace->processes.jobs.count; job++) {
		struct map_entry *first =
			map_slot(&firsts, (uintptr_t)trace->processes.jobs.items[job].program);
		first->value = first->value ?: job;
		vec_push(&tracker->like_jobs, first->value);
	}
}

void end_tracker_init(struct end_tracker *tracker, struct chain_table *chains, struct steps *steps,
		      far_end_vec *ends)
{
	*tracker = (struct end_tracker){ steps->trace, steps->options, steps, .chains = chains };
	if (!steps->options->cause_of)
		return;
	tracker->ends = ends;
	vec_resize(ends, 1);
	find_like_ids(tracker);
}

void end_tracker_deinit(struct end_tracker *tracker)
{
	map_deinit(&tracker->ends_by_cause);
	vec_deinit(&tracker->ends_by_kind);
	vec_deinit(&tracker->ends_by_sample);
	vec_deinit(&tracker->like_names);
	vec_deinit(&tracker->like_jobs);
	interner_deinit(&tracker->hops);
	pair_memo_deinit(&tracker->tracked_steps);
	pair_memo_deinit(&tracker->ends_after_hop);
}

static uint32_t add_end(struct end_tracker *tracker, struct far_end end)
{
	/* While the client is not known, any name will do to tell its stacks apart. */
	struct far_end asked = end;
	if (end.client_is_waiter) {
		asked.client = end.thread;
		asked.client_job = end.job;
	}
	uint32_t cause = tracker->options->cause_of(tracker->options->context, &asked);
	struct map_entry *entry = map_slot(
		&tracker->ends_by_cause, map_pair(cause, 2 * end.has_waker + end.client_is_waiter));
	if (!entry->value) {
		entry->value = tracker->ends->count;
		vec_push(tracker->ends, end);
	}
	return entry->value;
}

static uint32_t with_end(struct end_tracker *tracker, uint32_t step, uint32_t end)
{
	return pair_memo_get(&tracker->tracked_steps, end, step)
		       ?: pair_memo_set(&tracker->tracked_steps, end, step,
					steps_with_far_end(tracker->steps, step, end));
}

uint32_t end_tracker_step(struct end_tracker *tracker, uint32_t step, const struct span *span,
			  uint32_t sample)
{
	const struct span_kind *kind = &tracker->trace->kinds.items[span ? span->kind : 0];
	bool is_running = kind->state == SPAN_RUNNING;
	uint32_t *end = is_running ? vec_slot(&tracker->ends_by_sample, sample)
				   : vec_slot(&tracker->ends_by_kind, span ? span->kind : 0);
	if (!*end && is_running)
		*end = add_end(tracker,
			       (struct far_end){ .end = CHAIN_END_RUNNING, .stack = sample });
	else if (!*end)
		*end = add_end(tracker,
			       (struct far_end){ .end = kind->end,
						 .stack = kind->stack,
						 .object = kind->object,
						 .limit = kind->limit,
						 .flags = kind->flags & SPAN_CAUSE_FLAGS });
	return with_end(tracker, step, *end);
}

uint32_t end_tracker_hop(struct end_tracker *tracker, const struct thread *thread,
			 const struct span *sleep)
{
	const struct trace *trace = tracker->trace;
	const struct span_kind *kind = span_kind(trace, sleep);
	uint32_t job = thread_job_at(trace, &trace->threads.items[sleep->other],
				     span_end_ns(thread, sleep));
	struct hop_facts facts = { tracker->like_names.items[kind->waker_name],
				   tracker->like_jobs.items[job],
				   tracker->options->kernel_names[kind->waker_name] ? kind->stack
										    : 0 };
	return intern(&tracker->hops, &facts, sizeof(facts));
}

static const struct hop_facts *facts_of(const struct end_tracker *tracker, uint32_t hop)
{
	return interned_data(&tracker->hops, hop);
}

bool end_tracker_hop_settles(const struct end_tracker *tracker, uint32_t hop)
{
	return !tracker->options->kernel_names[facts_of(tracker, hop)->name];
}

static uint32_t end_after_hop(struct end_tracker *tracker, uint32_t hop, uint32_t id)
{
	const struct hop_facts *facts = facts_of(tracker, hop);
	struct far_end end = tracker->ends->items[id];
	end.client_is_waiter = !end_tracker_hop_settles(tracker, hop);
	if (end.client_is_waiter)
		end.client_stack = facts->stack;
	if (!end.has_waker) {
		end.has_waker = true;
		end.thread = facts->name;
		end.job = facts->job;
	} else if (!end.client_is_waiter) {
		end.client = facts->name;
		end.client_job = facts->job;
	}
	return add_end(tracker, end);
}

uint32_t end_tracker_pass_hop(struct end_tracker *tracker, uint32_t hop, uint32_t chain)
{
	uint32_t end = end_tracker_end_of(tracker, chain);
	end = pair_memo_get(&tracker->ends_after_hop, hop, end)
		      ?: pair_memo_set(&tracker->ends_after_hop, hop, end,
				       end_after_hop(tracker, hop, end));
	uint32_t step = chain_table_get(tracker->chains, chain)->summary.end;
	return chain_table_with_end(tracker->chains, chain, with_end(tracker, step, end));
}
