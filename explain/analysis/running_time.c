#include "explain/analysis/running_time.h"

#include "base/alloc.h"
#include "trace/reverse_cursor.h"
#include "trace/waits/sleeps.h"

enum {
	APPEARANCES_PER_CPU = 256 /* over the whole length of the selection */
};

struct finder {
	const struct selection *selection;
	uint64_t ns, spacing_ns;
	uint64_t *ns_by_stack;
	appearance_vec appearances;
};

static void add_thread(struct finder *finder, uint32_t id)
{
	const struct selection *selection = finder->selection;
	const struct trace *trace = selection->trace;
	struct reverse_cursor cursor =
		reverse_cursor_from(&trace->threads.items[id], selection->to_ns);
	while (cursor.time_ns > selection->from_ns) {
		struct piece piece = reverse_cursor_peek(&cursor, selection->from_ns);
		uint64_t ns = cursor.time_ns - piece.start_ns;
		cursor.time_ns = piece.start_ns;
		if (!piece.span || span_kind(trace, piece.span)->state != SPAN_RUNNING ||
		    !selection_has_span(selection, id, piece.span, 0))
			continue;
		uint64_t spacings =
			(finder->ns + ns) / finder->spacing_ns - finder->ns / finder->spacing_ns;
		if (spacings)
			vec_push(&finder->appearances,
				 (struct appearance){ id, piece.span, piece.start_ns,
						      spacings * finder->spacing_ns });
		finder->ns += ns;
		finder->ns_by_stack[piece.sampled_stack] += ns;
	}
}

struct running_time running_time_find(const struct selection *selection)
{
	const struct trace *trace = selection->trace;
	AUTO_FREE uint64_t *ns_by_stack = xcalloc(stacks_count(&trace->stacks), sizeof(uint64_t));
	struct finder finder = {
		selection,
		.spacing_ns = (selection->to_ns - selection->from_ns) / APPEARANCES_PER_CPU + 1,
		.ns_by_stack = ns_by_stack
	};
	for (uint32_t id = 1; id < trace->threads.count; id++)
		if (trace->threads.items[id].role == ROLE_TARGET)
			add_thread(&finder, id);

	CLEANUP(shares_deinit) struct shares samples = { 0 };
	for (uint32_t stack = 1; stack < stacks_count(&trace->stacks); stack++)
		if (ns_by_stack[stack])
			shares_add(&samples, stack, ns_by_stack[stack]);
	struct running_time running = { finder.ns,
					hot_spots_find(&trace->stacks, &samples, finder.ns),
					party_find(trace, &finder.appearances) };
	vec_deinit(&finder.appearances);
	return running;
}

void running_time_deinit(struct running_time *running)
{
	vec_deinit(&running->hot_spots.ranked);
}
