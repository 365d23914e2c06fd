#include "collapse/chains/far_ends.h"

#include "base/alloc.h"
#include "collapse/chains/display.h"

/* The way back from the tables of some chains to those of their trace. */
struct trace_ids {
	VEC(uint32_t) stacks, names;
	VEC(bool) is_kernel;
};

static void find_trace_ids(struct trace_ids *ids, struct display *display, const bool *kernel_names)
{
	const struct trace *trace = display->trace;
	for (uint32_t stack = stacks_count(&trace->stacks); stack--;)
		*vec_slot(&ids->stacks, display_stack(display, stack)) = stack;
	for (uint32_t name = trace->names.count; name--;) {
		uint32_t shown = display_merged_name(display, name);
		*vec_slot(&ids->names, shown) = name;
		*vec_slot(&ids->is_kernel, shown) |= kernel_names[name];
	}
}

static struct far_end far_end_of(const struct chains *chains, const struct trace_ids *ids,
				 const struct line *line)
{
	const bool *is_kernel = ids->is_kernel.items;
	struct far_end end = { .group = line->group,
			       .waiter = ids->names.items[line->thread],
			       .ns = line->ns };
	const struct link *link = &chains->links.items[line->link];
	uint32_t thread = line->thread;
	for (; link->next; link = &chains->links.items[link->next]) {
		if (!is_kernel[link->waker]) {
			end.client = end.client_stack = end.client_is_waiter = 0;
		} else if (!is_kernel[thread]) {
			end.client = ids->names.items[thread];
			end.client_stack = ids->stacks.items[link->stack];
			end.client_is_waiter = !end.has_waker;
		}
		end.has_waker = true;
		thread = link->waker;
	}
	end.thread = ids->names.items[thread];
	end.end = link->end;
	end.stack = ids->stacks.items[link->stack];
	end.object = link->object;
	end.holder = link->holder ? ids->names.items[link->holder] : 0;
	return end;
}

void far_ends_find(far_end_vec *ends, const struct trace *trace,
		   const struct far_end_options *options)
{
	struct filter filter = options->filter ? *options->filter : (struct filter){ 0 };
	filter.frames = FILTER_ALL_FRAMES;
	struct chain_options chain_options = { .filter = &filter,
					       .details = true,
					       .group_of = options->group_of,
					       .context = options->context };
	struct chains *chains = chains_build(trace, &chain_options);
	CLEANUP(display_deinit)
	struct display display = { .trace = trace,
				   .options = &chain_options,
				   .stacks = &chains->stacks,
				   .names = &chains->names };
	struct trace_ids ids = { 0 };
	find_trace_ids(&ids, &display, options->kernel_names);
	vec_foreach (line, &chains->lines)
		vec_push(ends, far_end_of(chains, &ids, line));
	vec_deinit(&ids.stacks);
	vec_deinit(&ids.names);
	vec_deinit(&ids.is_kernel);
	chains_destroy(chains);
}
