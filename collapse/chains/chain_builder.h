/* What every sweep over one trace with one set of options works with. */
#pragma once

#include "collapse/chains/end_tracker.h"
#include "collapse/chains/line_heads.h"
#include "collapse/chains/waker_path.h"

/* It points into itself, so it must not be moved. */
struct chain_builder {
	const struct trace *trace;
	const struct chain_options *options;
	struct chains *result; /* stacks and names go here as they are needed */
	struct steps steps;
	struct line_heads heads;

	/*
	 * The chains that the sweep has at hand. It empties this table whenever that grows large.
	 */
	struct chain_table chains;
	struct waker_path path;
	struct end_tracker tracker;
	uint32_t bin; /* where the time lies that the sweep is giving to its sink */
	/*
	 * Whether the trace has turned out to have very many different chains. From then on, the
	 * sweep avoids building them.
	 */
	bool chains_multiply;
	bool drops_lent_stacks; /* see chain_options.may_drop_lent_stacks */
};

/* `kernel_names` is as for steps_init(). The trace and the options must outlive the builder. */
void chain_builder_init(struct chain_builder *builder, const struct trace *trace,
			const struct chain_options *options, const bool *kernel_names);
/* Frees all but the result, and returns that. */
struct chains *chain_builder_finish(struct chain_builder *builder);

/* The part of a span that lies within --from and --to. It is empty unless start_ns < end_ns. */
static inline struct interval chain_builder_clip(const struct chain_builder *builder,
						 const struct thread *thread,
						 const struct span *span)
{
	const struct selection *selection = &builder->heads.selection;
	uint64_t end_ns = span_end_ns(thread, span);
	return (struct interval){
		span->start_ns > selection->from_ns ? span->start_ns : selection->from_ns,
		end_ns < selection->to_ns ? end_ns : selection->to_ns,
	};
}
