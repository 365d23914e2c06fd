/*
 * Lets printed lines know their far ends, for chain_options.cause_of. Two chains may print alike
 * and have different causes, and folding or the budget may drop the very hops that tell. So the
 * far end travels in a chain's last step. Each hop that is put in front adds what it knows to that
 * step, until a hop to a user thread settles it.
 *
 * Of far ends that have one cause, and will have one behind any further hops, the first stands for
 * all. So chains multiply no more than causes do.
 */
#pragma once

#include "collapse/chains/chain_table.h"

/* What a hop tells of its waker. Only one to a kernel thread has a stack. */
struct hop_facts {
	uint32_t name, job, stack;
};

struct end_tracker {
	const struct trace *trace;
	const struct chain_options *options;
	struct steps *steps;
	struct chain_table *chains;
	far_end_vec *ends; /* from 1 */

	struct map ends_by_cause;
	VEC(uint32_t) ends_by_kind, ends_by_sample;
	VEC(uint32_t) like_names,
		like_jobs;              /* the first of each merged name, and of each program */
	struct interner hops;           /* of struct hop_facts */
	struct pair_memo tracked_steps; /* by a far end and a step */
	struct pair_memo ends_after_hop;
};

/* Does nothing, and leaves `ends` NULL, if the options have no `cause_of`. */
void end_tracker_init(struct end_tracker *tracker, struct chain_table *chains, struct steps *steps,
		      far_end_vec *ends);
void end_tracker_deinit(struct end_tracker *tracker);

/*
 * Returns the step that prints as the end `step` does, and knows its far end. `span` is NULL
 * outside a timeline, and `sample` is only for one that is running.
 */
uint32_t end_tracker_step(struct end_tracker *tracker, uint32_t step, const struct span *span,
			  uint32_t sample);

/* Returns an id for the facts of a sleep that has a waker. */
uint32_t end_tracker_hop(struct end_tracker *tracker, const struct thread *thread,
			 const struct span *sleep);
/* Whether that hop leaves nothing for the hops in front of it to tell. */
bool end_tracker_hop_settles(const struct end_tracker *tracker, uint32_t hop);

static inline uint32_t end_tracker_end_of(const struct end_tracker *tracker, uint32_t chain)
{
	return steps_get(tracker->steps, chain_table_get(tracker->chains, chain)->summary.end)
		->details.far_end;
}

static inline bool end_tracker_is_settled(const struct end_tracker *tracker, uint32_t chain)
{
	const struct far_end *end = &tracker->ends->items[end_tracker_end_of(tracker, chain)];
	return end->has_waker && !end->client_is_waiter;
}

/* Returns an unsettled chain as it is behind such a hop. The hop itself is not added. */
uint32_t end_tracker_pass_hop(struct end_tracker *tracker, uint32_t hop, uint32_t chain);
