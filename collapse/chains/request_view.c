#include "collapse/chains/request_view.h"

#include "base/alloc.h"
#include "base/map.h"
#include "trace/requests/lanes.h"

enum {
	GROUP_WORK = 1,
	GROUP_QUEUED,
};

static uint32_t group_of(void *lanes, uint32_t lane, const struct span *span)
{
	return lanes_use(lanes, lane, span).phase == PHASE_WORK ? GROUP_WORK : GROUP_QUEUED;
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
	of_lanes.context = lanes;
	struct chains *chains = build(&lanes->trace, &of_lanes);
	lanes_destroy(lanes);

	CLEANUP(map_deinit) struct map marked = { 0 };
	vec_foreach (line, &chains->lines) {
		if (line->group == GROUP_QUEUED) {
			struct link link = chains->links.items[line->link];
			struct map_entry *stack = map_slot(&marked, link.stack);
			link.stack = stack->value =
				stack->value ?: mark_as_queued(&chains->stacks, link.stack);
			line->link = chains->links.count;
			vec_push(&chains->links, link);
		}
		line->group = 0;
	}
	return chains;
}
