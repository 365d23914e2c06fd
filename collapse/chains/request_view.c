#include "collapse/chains/request_view.h"

#include "base/alloc.h"
#include "base/map.h"
#include "trace/requests/lanes.h"

struct asker {
	const struct lanes *lanes;
	const struct chain_options *options; /* the caller's */
};

/* It is 2 plus twice the caller's group, and plus 1 while the request is queued. */
static uint32_t group_of(void *context, uint32_t lane, const struct span *span)
{
	const struct asker *asker = context;
	const struct trace *trace = &asker->lanes->trace;
	struct lane_use use = lanes_use(asker->lanes, lane, span);
	uint32_t group = 0;
	if (asker->options->group_of_request)
		group = asker->options->group_of_request(
			asker->options->context, use.request, span_kind(trace, span)->name,
			thread_job_at(trace, &trace->threads.items[lane], span->start_ns));
	return 2 + 2 * group + (use.phase != PHASE_WORK);
}

static uint32_t cause_of(void *context, const struct far_end *end)
{
	const struct asker *asker = context;
	return asker->options->cause_of(asker->options->context, end);
}

static uint32_t mark_as_queued(struct stacks *stacks, uint32_t id)
{
	uint32_t mark = stacks_add_frame(stacks, (struct frame){ FRAME_QUEUED, "", FRAME_MARKER });
	struct stack stack = stacks_get(stacks, id);
	AUTO_FREE uint32_t *frames = xcalloc(stack.count + 1, sizeof(*frames));
	frames[0] = mark;
	for (size_t i = 0; i < stack.count; i++)
		frames[i + 1] = stack.frames[i];
	return stacks_add(stacks, (struct stack){ frames, stack.count + 1 });
}

struct chains *request_view_build(const struct trace *trace, const struct chain_options *options,
				  struct chains *(*build)(const struct trace *,
							  const struct chain_options *))
{
	struct lanes *lanes = lanes_create(trace, options->filter);
	struct filter rest = options->filter ? *options->filter : (struct filter){ 0 };
	rest = (struct filter){ .threads = rest.threads,
				.from_ns = rest.from_ns,
				.to_ns = rest.to_ns,
				.has_to = rest.has_to,
				.frames = rest.frames };
	struct chain_options of_lanes = *options;
	of_lanes.filter = &rest;
	of_lanes.group_of = group_of;
	of_lanes.cause_of = options->cause_of ? cause_of : NULL;
	of_lanes.context = &(struct asker){ lanes, options };
	struct chains *chains = build(&lanes->trace, &of_lanes);
	lanes_destroy(lanes);

	CLEANUP(map_deinit) struct map marked = { 0 };
	vec_foreach (line, &chains->lines) {
		if (line->group % 2) {
			struct link link = chains->links.items[line->link];
			struct map_entry *stack = map_slot(&marked, link.stack);
			link.stack = stack->value =
				stack->value ?: mark_as_queued(&chains->stacks, link.stack);
			line->link = chains->links.count;
			vec_push(&chains->links, link);
		}
		line->group = line->group / 2 - 1;
	}
	return chains;
}
