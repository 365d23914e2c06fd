#include "collapse/chains/steps.h"

#include "collapse/folded_writer.h"

/* Looks only at the link, the object and the holder, and fills in the size and the hash. */
static uint32_t add_step(struct steps *steps, struct step step)
{
	uint32_t id = intern(&steps->ids, &step, offsetof(struct step, class));
	if (id == steps->by_id.count) {
		step.text_bytes = folded_link_bytes(steps->chains, &step.link);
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
	for (uint32_t name = 0; kernel_names && name < trace->names.count; name++)
		*vec_slot(&steps->is_kernel, display_merged_name(&steps->display, name)) |=
			kernel_names[name];
}

void steps_deinit(struct steps *steps)
{
	display_deinit(&steps->display);
	vec_deinit(&steps->by_id);
	interner_deinit(&steps->ids);
	vec_deinit(&steps->is_kernel);
	vec_deinit(&steps->own_by_kind);
	vec_deinit(&steps->waker_by_kind);
	vec_deinit(&steps->running_by_stack);
	map_deinit(&steps->by_other_name);
}

static bool serves_far_ends(const struct steps *steps)
{
	return steps->is_kernel.count;
}

static uint32_t add_sleep(struct steps *steps, const struct span_kind *kind, uint32_t waker)
{
	struct step step = { .link.end = kind->end };
	step.link.stack = display_stack(&steps->display, kind->stack);
	if (!steps->options->brief)
		step.link.wake_stack = display_stack(&steps->display, kind->wake_stack);
	if (step.link.end != CHAIN_END_NONE) {
		step.object = serves_far_ends(steps) ? kind->object : 0;
		return add_step(steps, step);
	}
	uint32_t merged = display_merged_name(&steps->display, kind->waker_name);
	if (serves_far_ends(steps) && !steps->is_kernel.items[merged])
		step = (struct step){ .is_last_wanted = true };
	step.link.waker = waker ? waker : merged;
	return add_hop(steps, step, merged);
}

/* `other_name` is what find_other_name() gave, or 0. */
static uint32_t add_of_kind(struct steps *steps, const struct span_kind *kind, bool own,
			    uint32_t other_name)
{
	enum view view = steps->options->view;
	struct step step = { .link.end = CHAIN_END_RUNNABLE, .holder = other_name };
	if (view == VIEW_OFFCPU)
		step = (struct step){ 0 };
	else if (kind->state == SPAN_ASLEEP)
		return add_sleep(steps, kind, other_name);
	else if (kind->state == SPAN_UNTRACED)
		return steps->untraced;
	if (view == VIEW_OFFCPU || view == VIEW_RUNQ || (own && !(kind->flags & SPAN_PREEMPTED)))
		step.link.stack = display_stack(&steps->display, kind->stack);
	return add_step(steps, step);
}

/*
 * Whether the step of a span shows the name of its `other`, which its kind does not tell. That is
 * the waker with --tid, and for far ends the thread that had the CPU.
 */
static bool shows_other_name(const struct steps *steps, const struct span *span)
{
	if (span_has_waker(steps->trace, span))
		return steps->options->tid;
	return serves_far_ends(steps) && span_kind(steps->trace, span)->state == SPAN_RUNNABLE;
}

static uint32_t find_other_name(struct steps *steps, uint32_t thread, const struct span *span)
{
	const struct trace *trace = steps->trace;
	uint64_t end_ns = span_end_ns(&trace->threads.items[thread], span);
	if (span_has_waker(trace, span))
		return display_name(&steps->display, span_kind(trace, span)->waker_name,
				    span->other, end_ns);
	if (span->other == THREAD_IDLE || span->other == THREAD_UNKNOWN)
		return 0;
	uint32_t name = thread_name_at(trace, &trace->threads.items[span->other], end_ns - 1);
	return display_name(&steps->display, name, span->other, end_ns);
}

uint32_t steps_find_of_span(struct steps *steps, uint32_t thread, const struct span *span, bool own)
{
	const struct span_kind *kind = span_kind(steps->trace, span);
	if (!shows_other_name(steps, span)) {
		uint32_t *by_kind = own ? steps->own_by_kind.items : steps->waker_by_kind.items;
		return by_kind[span->kind] = add_of_kind(steps, kind, own, 0);
	}
	uint32_t name = find_other_name(steps, thread, span);
	struct map_entry *entry =
		map_slot(&steps->by_other_name, map_pair(span->kind << 1 | own, name));
	if (!entry->value)
		entry->value = add_of_kind(steps, kind, own, name);
	return entry->value;
}

uint32_t steps_add_running(struct steps *steps, uint32_t stack)
{
	struct link link = { .end = CHAIN_END_RUNNING,
			     .stack = display_stack(&steps->display, stack) };
	return steps->running_by_stack.items[stack] =
		       add_step(steps, (struct step){ .link = link });
}

uint32_t steps_more_waits(struct steps *steps, uint32_t last_waker)
{
	struct link link = { .stack = display_marker(&steps->display, FRAME_MORE_WAITS),
			     .waker = last_waker };
	return add_hop(steps, (struct step){ .link = link }, last_waker);
}
