/*
 * Turns spans into steps. A step is one activity of a chain without the rest: a hop, or an end.
 * Spans that print alike are the same step, and a step keeps its id for as long as the table lives.
 */
#pragma once

#include "collapse/chains/display.h"

/* What an end tells besides its link. */
struct step_details {
	uint32_t object, limit, flags, holder; /* only for far_ends_find(): see struct far_end */
	uint32_t far_end;                      /* only with an end tracker */
};

/* What a waker's name stands for in the steps of far_ends_find(). */
struct far_waker {
	uint32_t name, job; /* the trace's */
	bool is_kernel;
};

struct step {
	struct link link; /* its `next` is 0 */
	struct step_details details;

	/* Hops that would print the same without --tid share a class. It is 0 in an end. */
	uint32_t class;
	/* Whether no hop in front of this one is of interest, so that chains stop growing here. */
	bool is_last_wanted;
	uint64_t text_bytes; /* in a folded line, with the separator that follows a hop */
	uint64_t hash;
};

struct steps {
	const struct trace *trace;
	const struct chain_options *options;
	const struct chains *chains; /* holds the stacks and names that the steps refer to */
	struct display display;
	VEC(struct step) by_id; /* from 1 */
	struct interner ids;
	uint32_t untraced; /* the step */

	/* Only for far_ends_find(). Wakers differ by their merged name and their job. */
	const bool *kernel_names;
	struct map waker_ids;
	VEC(struct far_waker) wakers; /* from 1 */

	/* Steps that were made before: by the kind of a span, and by the stack of a CPU sample. */
	VEC(uint32_t) own_by_kind, waker_by_kind, running_by_stack;
	struct map by_detail; /* those that also tell something which the kind does not */
};

/*
 * `kernel_names` is NULL, or as in struct far_end_options. With it, the steps serve
 * far_ends_find(), and are never printed: their stacks are the trace's, ends have details, and a
 * hop to a user thread tells nothing but that waker.
 */
void steps_init(struct steps *steps, const struct trace *trace, const struct chain_options *options,
		struct chains *chains, const bool *kernel_names);
void steps_deinit(struct steps *steps);

static inline const struct step *steps_get(const struct steps *steps, uint32_t step)
{
	return &steps->by_id.items[step];
}

/* The hop that stands for those that the budget leaves out, up to the last waker. */
uint32_t steps_more_waits(struct steps *steps, uint32_t last_waker);

/* The end that is the same but for details.far_end. */
uint32_t steps_with_far_end(struct steps *steps, uint32_t step, uint32_t far_end);

/* The slow paths of the functions below. */
uint32_t steps_find_of_span(struct steps *steps, uint32_t thread, const struct span *span,
			    bool own);
uint32_t steps_add_running(struct steps *steps, uint32_t stack);

/*
 * The step of a span that is not running. It differs a little between the thread that a line starts
 * with, for which `own` is true, and a waker.
 */
static inline uint32_t steps_of_span(struct steps *steps, uint32_t thread, const struct span *span,
				     bool own)
{
	uint32_t known = (own ? steps->own_by_kind.items : steps->waker_by_kind.items)[span->kind];
	return known ? known : steps_find_of_span(steps, thread, span, own);
}

/* The step of time on a CPU. `stack` is the trace's, and 0 where there is no sample. */
static inline uint32_t steps_of_running(struct steps *steps, uint32_t stack)
{
	uint32_t known = steps->running_by_stack.items[stack];
	return known ? known : steps_add_running(steps, stack);
}
