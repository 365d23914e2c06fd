#include "collapse/chains/steps.h"

#include "collapse/folded_writer.h"

/* Looks only at the link and the details, and fills in the size and the hash. */
static uint32_t add_step(struct steps *steps, struct step step)
{
	uint32_t id = intern(&steps->ids, &step, offsetof(struct step, class));
	if (id == steps->by_id.count) {
		step.text_bytes =
			steps->kernel_names ? 0 : folded_link_bytes(steps->chains, &step.link);
		step.hash = hash_bytes(&id, sizeof(id));
		vec_push(&steps->by_id, step);
	}
	return id;
}

/* `merged_waker` is the waker's name as it prints without --tid. */
static uint32_t add_hop(struct steps *steps, struct step hop, uint32_t merged_waker)
{
	hop.link.is_hop = true;
	uint32_t id = add_step(steps, hop);
	hop.link.waker = merged_waker;
	uint32_t class = add_step(steps, hop);
	steps->by_id.items[id].class = class;
	return id;
}

void steps_init(struct steps *steps, const struct trace *trace, const struct chain_options *options,
		struct chains *chains, const bool *kernel_names)
{
	*steps = (struct steps){
		.trace = trace,
		.options = options,
		.chains = chains,
		.kernel_names = kernel_names,
		.display = { .trace = trace,
			     .options = options,
			     .stacks = &chains->stacks,
			     .names = &chains->names },
	};
	vec_resize(&steps->by_id, 1);
	vec_resize(&steps->own_by_kind, trace->kinds.count);
	vec_resize(&steps->waker_by_kind, trace->kinds.count);
	vec_resize(&steps->running_by_stack, stacks_count(&trace->stacks));
	steps->untraced = add_step(steps, (struct step){ .link.end = CHAIN_END_UNTRACED });
	vec_resize(&steps->wakers, 1);
}

void steps_deinit(struct steps *steps)
{
	display_deinit(&steps->display);
	vec_deinit(&steps->by_id);
	interner_deinit(&steps->ids);
	map_deinit(&steps->waker_ids);
	vec_deinit(&steps->wakers);
	vec_deinit(&steps->own_by_kind);
	vec_deinit(&steps->waker_by_kind);
	vec_deinit(&steps->running_by_stack);
	map_deinit(&steps->by_detail);
}

static bool shows_stack(enum view view, const struct span_kind *runnable, bool own)
{
	return view == VIEW_OFFCPU || view == VIEW_RUNQ ||
	       (own && !(runnable->flags & SPAN_PREEMPTED));
}

/* `waker` is its name with --tid, and otherwise 0. */
static uint32_t add_sleep(struct steps *steps, const struct span_kind *kind, uint32_t waker)
{
	struct step step = { .link.end = kind->end };
	step.link.stack = display_stack(&steps->display, kind->stack);
	if (!steps->options->brief)
		step.link.wake_stack = display_stack(&steps->display, kind->wake_stack);
	if (step.link.end != CHAIN_END_NONE)
		return add_step(steps, step);
	uint32_t merged = display_merged_name(&steps->display, kind->waker_name);
	step.link.waker = waker ? waker : merged;
	return add_hop(steps, step, merged);
}

static uint32_t add_printed(struct steps *steps, const struct span_kind *kind, bool own,
			    uint32_t waker)
{
	enum view view = steps->options->view;
	struct step step = { .link.end =
				     view == VIEW_OFFCPU ? CHAIN_END_NONE : CHAIN_END_RUNNABLE };
	if (view != VIEW_OFFCPU && kind->state == SPAN_ASLEEP)
		return add_sleep(steps, kind, waker);
	if (view != VIEW_OFFCPU && kind->state == SPAN_UNTRACED)
		return steps->untraced;
	if (shows_stack(view, kind, own) || (own && steps->options->keeps_preempted_stacks))
		step.link.stack = display_stack(&steps->display, kind->stack);
	if (view != VIEW_OFFCPU && kind->limit)
		step.link.stack =
			display_with_marker(&steps->display, step.link.stack, FRAME_THROTTLED);
	return add_step(steps, step);
}

static uint32_t far_waker_id(struct steps *steps, uint32_t name, uint32_t job)
{
	struct map_entry *entry = map_slot(
		&steps->waker_ids, map_pair(display_merged_name(&steps->display, name), job));
	if (!entry->value) {
		entry->value = steps->wakers.count;
		vec_push(&steps->wakers,
			 (struct far_waker){ name, job, steps->kernel_names[name] });
	}
	return entry->value;
}

/* `detail` is what find_detail() gave, or 0. */
static uint32_t add_for_far_ends(struct steps *steps, const struct span_kind *kind, bool own,
				 uint32_t detail)
{
	if (kind->end == CHAIN_END_NONE) {
		uint32_t waker = far_waker_id(steps, kind->waker_name, detail);
		bool is_kernel = steps->wakers.items[waker].is_kernel;
		return add_hop(
			steps,
			(struct step){ .link = { .stack = is_kernel ? kind->stack : 0,
						 .wake_stack = is_kernel ? kind->wake_stack : 0,
						 .waker = waker },
				       .is_last_wanted = !is_kernel },
			waker);
	}
	bool has_stack = kind->state == SPAN_ASLEEP || shows_stack(VIEW_CHAIN, kind, own);
	return add_step(
		steps,
		(struct step){ .link = { .end = kind->end, .stack = has_stack ? kind->stack : 0 },
			       .details = { kind->object, kind->limit,
					    kind->flags & SPAN_CAUSE_FLAGS, detail, 0 } });
}

/*
 * Whether the step of a span tells something of its `other`, which its kind does not. With --tid
 * that is the waker's id. For far ends it is the waker's job, or the name of the thread that had
 * the CPU.
 */
static bool has_detail(const struct steps *steps, const struct span *span)
{
	if (span_has_waker(steps->trace, span))
		return steps->options->tid || steps->kernel_names;
	return steps->kernel_names && span_kind(steps->trace, span)->state == SPAN_RUNNABLE;
}

static uint32_t find_detail(struct steps *steps, uint32_t thread, const struct span *span)
{
	const struct trace *trace = steps->trace;
	uint64_t end_ns = span_end_ns(&trace->threads.items[thread], span);
	if (span->other == THREAD_IDLE || span->other == THREAD_UNKNOWN)
		return 0;
	const struct thread *other = &trace->threads.items[span->other];
	if (!span_has_waker(trace, span))
		return 1 + display_merged_name(&steps->display,
					       thread_name_at(trace, other, end_ns - 1));
	if (steps->kernel_names)
		return thread_job_at(trace, other, end_ns);
	return display_name(&steps->display, span_kind(trace, span)->waker_name, span->other,
			    end_ns);
}

uint32_t steps_find_of_span(struct steps *steps, uint32_t thread, const struct span *span, bool own)
{
	const struct span_kind *kind = span_kind(steps->trace, span);
	__auto_type add = steps->kernel_names ? add_for_far_ends : add_printed;
	if (!has_detail(steps, span)) {
		uint32_t *by_kind = own ? steps->own_by_kind.items : steps->waker_by_kind.items;
		return by_kind[span->kind] = add(steps, kind, own, 0);
	}
	uint32_t detail = find_detail(steps, thread, span);
	struct map_entry *entry =
		map_slot(&steps->by_detail, map_pair(span->kind << 1 | own, detail));
	if (!entry->value)
		entry->value = add(steps, kind, own, detail);
	return entry->value;
}

uint32_t steps_add_running(struct steps *steps, uint32_t stack)
{
	struct link link = { .end = CHAIN_END_RUNNING,
			     .stack = steps->kernel_names ? stack
							  : display_stack(&steps->display, stack) };
	return steps->running_by_stack.items[stack] =
		       add_step(steps, (struct step){ .link = link });
}

uint32_t steps_with_far_end(struct steps *steps, uint32_t step, uint32_t far_end)
{
	return add_step(steps, (struct step){ .link = steps_get(steps, step)->link,
					      .details.far_end = far_end });
}

uint32_t steps_more_waits(struct steps *steps, uint32_t last_waker)
{
	struct link link = { .stack = display_with_marker(&steps->display, 0, FRAME_MORE_WAITS),
			     .waker = last_waker };
	return add_hop(steps, (struct step){ .link = link }, last_waker);
}
