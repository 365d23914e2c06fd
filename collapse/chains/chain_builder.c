#include "collapse/chains/chain_builder.h"

#include "base/alloc.h"

void ledger_init(struct ledger *ledger, const struct trace *trace,
		 const struct chain_options *options)
{
	struct chains *chains = xcalloc(1, sizeof(*chains));
	vec_resize(&chains->links, 1);
	*ledger = (struct ledger){
		.trace = trace,
		.options = options,
		.chains = chains,
		.display = { .trace = trace,
			     .options = options,
			     .stacks = &chains->stacks,
			     .names = &chains->names },
		.links = { .chains = chains,
			   .fold_repeats = !options->keep_repeats,
			   .depth = options->keep_repeats ? options->depth : 0 },
		.late_depth = options->keep_repeats ? 0 : options->depth,
	};
	selection_init(&ledger->selection, trace, options->filter);
	ledger->untraced = links_add(
		&ledger->links, (struct link){ .kind = LINK_UNTRACED, .end = CHAIN_END_UNTRACED });
	vec_resize(&ledger->own_links, trace->kinds.count);
	vec_resize(&ledger->waker_links, trace->kinds.count);
	vec_resize(&ledger->running_links, stacks_count(&trace->stacks));
	vec_resize(&ledger->heads, 1);
	const struct filter *filter = ledger->selection.filter;
	if (!options->group_of && !options->tid && !filter->threads.count && !filter->min_ns &&
	    !filter->has_max)
		vec_resize(&ledger->heads_by_kind, trace->kinds.count);
}

struct chains *ledger_finish(struct ledger *ledger)
{
	selection_deinit(&ledger->selection);
	display_deinit(&ledger->display);
	links_deinit(&ledger->links);
	vec_deinit(&ledger->own_links);
	vec_deinit(&ledger->waker_links);
	vec_deinit(&ledger->running_links);
	map_deinit(&ledger->links_by_name);
	map_deinit(&ledger->head_ids);
	memo_deinit(&ledger->line_ids);
	map_deinit(&ledger->cut_chains);
	vec_deinit(&ledger->heads);
	vec_deinit(&ledger->heads_by_kind);
	return ledger->chains;
}

/* For --min and --max. The runq view is about the wait for a CPU alone. */
static uint64_t wait_ns(const struct ledger *ledger, const struct thread *thread,
			const struct span *span)
{
	const struct filter *filter = ledger->selection.filter;
	if (ledger->options->view == VIEW_RUNQ || !(filter->min_ns || filter->has_max))
		return span_end_ns(thread, span) - span->start_ns;
	return trace_wait_ns(ledger->trace, thread, span);
}

static uint32_t find_head(struct ledger *ledger, uint32_t id, const struct span *span)
{
	const struct chain_options *options = ledger->options;
	const struct thread *thread = &ledger->trace->threads.items[id];
	if (!selection_has_span(&ledger->selection, id, span, wait_ns(ledger, thread, span)))
		return 0;
	struct line head = { 0 };
	if (options->group_of) {
		head.group = options->group_of(options->context, id, span);
		if (!head.group)
			return 0;
	}
	const struct span_kind *kind = span_kind(ledger->trace, span);
	head.thread = display_name(&ledger->display, kind->name, id,
				   kind->state == SPAN_RUNNING ? span_end_ns(thread, span)
							       : span->start_ns);
	struct map_entry *entry = map_slot(&ledger->head_ids, map_pair(head.group, head.thread));
	if (!entry->value) {
		entry->value = ledger->heads.count;
		vec_push(&ledger->heads, head);
	}
	return entry->value;
}

uint32_t ledger_head(struct ledger *ledger, uint32_t thread, const struct span *span)
{
	if (!ledger->heads_by_kind.count)
		return find_head(ledger, thread, span);
	uint32_t *known = &ledger->heads_by_kind.items[span->kind];
	if (!*known)
		*known = 1 + find_head(ledger, thread, span);
	return *known - 1;
}

void ledger_add(struct ledger *ledger, uint32_t head, uint32_t chain, uint64_t ns)
{
	struct chains *chains = ledger->chains;
	if (ledger->late_depth) {
		struct map_entry *cut = map_slot(&ledger->cut_chains, chain);
		if (!cut->value)
			cut->value = links_cut(&ledger->links, chain, ledger->late_depth);
		chain = cut->value;
	}
	uint32_t position = memo_get(&ledger->line_ids, head, chain);
	if (!position) {
		vec_push(&chains->lines, ledger->heads.items[head]);
		vec_last(&chains->lines)->link = chain;
		position = memo_set(&ledger->line_ids, head, chain, chains->lines.count);
	}
	chains->lines.items[position - 1].ns += ns;
	chains->total_ns += ns;
}

static uint32_t sleep_link(struct ledger *ledger, const struct span_kind *kind, uint32_t waker)
{
	struct link link = { .stack = display_stack(&ledger->display, kind->stack) };
	if (!ledger->options->brief)
		link.wake_stack = display_stack(&ledger->display, kind->wake_stack);
	if (kind->end == CHAIN_END_NONE) {
		uint32_t merged = display_merged_name(&ledger->display, kind->waker_name);
		link.kind = LINK_HOP;
		link.waker = waker ? waker : merged;
		return links_add_hop(&ledger->links, link, merged);
	}
	if (!chain_end_is_interrupt(kind->end)) {
		link.kind = kind->flags & SPAN_NEVER_WOKEN ? LINK_NEVER_WOKEN : LINK_WAKER_UNKNOWN;
	} else {
		link.kind = LINK_INTERRUPT;
		link.interrupt = kind->end;
	}
	link.end = kind->end;
	link.object = ledger->options->details ? kind->object : 0;
	return links_add(&ledger->links, link);
}

/* `name` is what other_name() gave. */
static uint32_t make_link(struct ledger *ledger, const struct span_kind *kind, bool own,
			  uint32_t name)
{
	enum view view = ledger->options->view;
	struct link link = { .kind = LINK_RUNNABLE, .end = CHAIN_END_RUNNABLE, .holder = name };
	if (view == VIEW_OFFCPU)
		link = (struct link){ .kind = LINK_OFF_CPU,
				      .object = ledger->options->details ? kind->object : 0 };
	else if (kind->state == SPAN_ASLEEP)
		return sleep_link(ledger, kind, name);
	else if (kind->state == SPAN_UNTRACED)
		return ledger->untraced;
	if (view == VIEW_OFFCPU || view == VIEW_RUNQ || (own && !(kind->flags & SPAN_PREEMPTED)))
		link.stack = display_stack(&ledger->display, kind->stack);
	return links_add(&ledger->links, link);
}

/* The name of a span's `other`, where its link shows that and its kind does not tell; else 0. */
static uint32_t other_name(struct ledger *ledger, uint32_t thread, const struct span *span)
{
	const struct trace *trace = ledger->trace;
	const struct span_kind *kind = span_kind(trace, span);
	uint64_t end_ns = span_end_ns(&trace->threads.items[thread], span);
	if (ledger->options->tid && span_has_waker(trace, span))
		return display_name(&ledger->display, kind->waker_name, span->other, end_ns);
	if (!ledger->options->details || kind->state != SPAN_RUNNABLE ||
	    span->other == THREAD_IDLE || span->other == THREAD_UNKNOWN)
		return 0;
	const struct thread *holder = &trace->threads.items[span->other];
	const struct span *held = thread_span_at(holder, end_ns - 1);
	uint32_t name = held ? span_kind(trace, held)->name : 0;
	return display_name(&ledger->display, name ? name : holder->name, span->other, end_ns);
}

static inline uint32_t find_link(struct ledger *ledger, uint32_t thread, const struct span *span,
				 bool own)
{
	const struct span_kind *kind = span_kind(ledger->trace, span);
	uint32_t name = ledger->options->tid || ledger->options->details
				? other_name(ledger, thread, span)
				: 0;
	if (name) {
		struct map_entry *entry =
			map_slot(&ledger->links_by_name, map_pair(span->kind << 1 | own, name));
		if (!entry->value)
			entry->value = make_link(ledger, kind, own, name);
		return entry->value;
	}
	uint32_t *link = &(own ? ledger->own_links.items : ledger->waker_links.items)[span->kind];
	if (!*link)
		*link = make_link(ledger, kind, own, 0);
	return *link;
}

uint32_t ledger_own_link(struct ledger *ledger, uint32_t thread, const struct span *span)
{
	return find_link(ledger, thread, span, true);
}

uint32_t ledger_waker_link(struct ledger *ledger, uint32_t thread, const struct span *span)
{
	return find_link(ledger, thread, span, false);
}

uint32_t ledger_running_link(struct ledger *ledger, uint32_t stack)
{
	uint32_t *link = &ledger->running_links.items[stack];
	if (!*link)
		*link = links_add(&ledger->links,
				  (struct link){ .kind = LINK_RUNNING,
						 .end = CHAIN_END_RUNNING,
						 .stack = display_stack(&ledger->display, stack) });
	return *link;
}
