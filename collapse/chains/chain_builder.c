#include "collapse/chains/chain_builder.h"

#include "base/alloc.h"

void chain_builder_init(struct chain_builder *builder, const struct trace *trace,
			const struct chain_options *options, const bool *kernel_names)
{
	*builder = (struct chain_builder){ .trace = trace,
					   .options = options,
					   .result = xcalloc(1, sizeof(*builder->result)) };
	steps_init(&builder->steps, trace, options, builder->result, kernel_names);
	line_heads_init(&builder->heads, &builder->steps.display);
	/* What lies beyond the depth can still cause a fold, and has the far end. */
	chain_table_init(&builder->chains, &builder->steps, !options->keep_repeats,
			 options->keep_repeats && !options->cause_of ? options->depth : 0);
	end_tracker_init(&builder->tracker, &builder->chains, &builder->steps,
			 &builder->result->far_ends);
	waker_path_init(&builder->path, &builder->chains, options->depth);
}

struct chains *chain_builder_finish(struct chain_builder *builder)
{
	end_tracker_deinit(&builder->tracker);
	waker_path_deinit(&builder->path);
	chain_table_deinit(&builder->chains);
	line_heads_deinit(&builder->heads);
	steps_deinit(&builder->steps);
	return builder->result;
}
