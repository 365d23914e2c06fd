#include "collapse/chains/line_heads.h"

void line_heads_init(struct line_heads *heads, struct display *display)
{
	const struct chain_options *options = display->options;
	*heads = (struct line_heads){ .display = display };
	selection_init(&heads->selection, display->trace, options->filter);
	vec_resize(&heads->by_id, 1);
	const struct filter *filter = heads->selection.filter;
	if (!options->group_of && !options->tid && !filter->threads.count && !filter->min_ns &&
	    !filter->has_max)
		vec_resize(&heads->by_kind, display->trace->kinds.count);
	if (!options->tid)
		vec_resize(&heads->last_by_kind, display->trace->kinds.count);
}

void line_heads_deinit(struct line_heads *heads)
{
	selection_deinit(&heads->selection);
	vec_deinit(&heads->by_id);
	map_deinit(&heads->ids);
	map_deinit(&heads->ids_with_far_end);
	vec_deinit(&heads->by_kind);
	vec_deinit(&heads->last_by_kind);
}

/* The length that --min and --max judge. The runq view is about the wait for a CPU alone. */
static uint64_t wait_ns(const struct line_heads *heads, const struct thread *thread,
			const struct span *span)
{
	const struct filter *filter = heads->selection.filter;
	if (!filter->min_ns && !filter->has_max)
		return 0;
	if (heads->display->options->view != VIEW_RUNQ)
		return trace_wait_ns(heads->selection.trace, thread, span);
	struct interval whole = trace_whole_span(heads->selection.trace, thread, span);
	return whole.end_ns - whole.start_ns;
}

uint32_t line_heads_find(struct line_heads *heads, uint32_t thread, const struct span *span)
{
	const struct trace *trace = heads->selection.trace;
	const struct chain_options *options = heads->display->options;
	const struct thread *timeline = &trace->threads.items[thread];
	if (!selection_has_span(&heads->selection, thread, span, wait_ns(heads, timeline, span)))
		return 0;
	struct line_head head = { 0 };
	if (options->group_of) {
		head.group = options->group_of(options->context, thread, span);
		if (!head.group)
			return 0;
	}
	uint32_t none = 0, *last = options->tid ? &none : &heads->last_by_kind.items[span->kind];
	if (*last && heads->by_id.items[*last].group == head.group)
		return *last;
	const struct span_kind *kind = span_kind(trace, span);
	uint64_t named_ns =
		kind->state == SPAN_RUNNING ? span_end_ns(timeline, span) : span->start_ns;
	head.thread = display_name(heads->display, kind->name, thread, named_ns);
	struct map_entry *entry = map_slot(&heads->ids, map_pair(head.group, head.thread));
	if (!entry->value) {
		entry->value = heads->by_id.count;
		vec_push(&heads->by_id, head);
	}
	return *last = entry->value;
}

uint32_t line_heads_with_far_end(struct line_heads *heads, uint32_t head, uint32_t far_end)
{
	struct map_entry *entry = map_slot(&heads->ids_with_far_end, map_pair(head, far_end));
	if (!entry->value) {
		entry->value = heads->by_id.count;
		vec_push(&heads->by_id, heads->by_id.items[head]);
		vec_last(&heads->by_id)->far_end = far_end;
	}
	return entry->value;
}
