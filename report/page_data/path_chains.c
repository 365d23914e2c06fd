#include "report/page_data/path_chains.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "collapse/chains/display.h"
#include "explain/analysis/command_causes.h"

enum {
	/* Beyond either of these, chains give up their middle as they do beyond a budget. */
	MOST_HOPS = 24,
	MOST_LINKS = 50000,
};

struct builder {
	struct explanation *explanation;
	struct chains *chains;
	struct display display;
	struct interner links, lines;
	VEC(uint32_t) job_names; /* as printed */
};

static uint32_t add_link(struct builder *builder, struct link link)
{
	uint32_t id = intern(&builder->links, &link, sizeof(link));
	*vec_slot(&builder->chains->links, id) = link;
	return id;
}

static uint32_t name_of(struct builder *builder, const struct path_piece *piece, size_t place)
{
	const struct trace *trace = builder->explanation->trace;
	const struct critical_step *step = piece->step;
	bool is_last = place == step->waiter_count;
	uint32_t id = is_last ? step->thread : step->waiters[place].thread;
	const struct thread *thread = &trace->threads.items[id];
	uint32_t job = thread_job_at(trace, thread, piece->last.time_ns);
	if (!job || !thread_is_first(thread) || builder->display.options->tid)
		return display_name(
			&builder->display,
			explanation_name_in(builder->explanation, id,
					    is_last ? step->span : step->waiters[place].span),
			id, piece->last.time_ns);
	uint32_t *name = vec_slot(&builder->job_names, job);
	return *name = *name
			       ?: intern_string(&builder->chains->names,
						trace->processes.jobs.items[job].name);
}

static uint32_t add_end(struct builder *builder, const struct path_piece *piece)
{
	const struct trace *trace = builder->explanation->trace;
	struct link link = { .end = piece->end.end };
	if (link.end != CHAIN_END_RUNNABLE && link.end != CHAIN_END_UNTRACED)
		link.stack = display_stack(&builder->display, piece->end.stack);
	else if (piece->end.limit)
		link.stack = display_with_marker(&builder->display, 0, FRAME_THROTTLED);
	if (chain_end_is_interrupt(link.end) && !builder->display.options->brief)
		link.wake_stack = display_stack(&builder->display,
						span_kind(trace, piece->step->span)->wake_stack);
	return add_link(builder, link);
}

/* The path may go on through another thread than the waker, and that one has no wake stack. */
static uint32_t add_hop(struct builder *builder, const struct path_piece *piece, size_t place,
			uint32_t next)
{
	const struct critical_step *step = piece->step;
	const struct span *sleep = step->waiters[place].span;
	const struct span_kind *kind = span_kind(builder->explanation->trace, sleep);
	uint32_t after =
		place + 1 < step->waiter_count ? step->waiters[place + 1].thread : step->thread;
	struct link link = { .is_hop = true,
			     .stack = display_stack(&builder->display, kind->stack),
			     .waker = name_of(builder, piece, place + 1),
			     .next = next };
	if (!builder->display.options->brief && sleep->other == after)
		link.wake_stack = display_stack(&builder->display, kind->wake_stack);
	return add_link(builder, link);
}

static uint32_t add_chain(struct builder *builder, const struct path_piece *piece)
{
	size_t hops = piece->step->waiter_count;
	uint32_t link = add_end(builder, piece);
	if (hops > (builder->chains->links.count > MOST_LINKS ? 1 : MOST_HOPS)) {
		link = add_link(builder,
				(struct link){ .is_hop = true,
					       .stack = display_with_marker(&builder->display, 0,
									    FRAME_MORE_WAITS),
					       .waker = name_of(builder, piece, hops),
					       .next = link });
		hops = 1;
	}
	while (hops--)
		link = add_hop(builder, piece, hops, link);
	return link;
}

static void add_piece(void *context, const struct path_piece *piece)
{
	struct builder *builder = context;
	struct chains *chains = builder->chains;
	struct line line = { .group = explanation_cause_of(builder->explanation, &piece->end)->id,
			     .thread = name_of(builder, piece, 0),
			     .link = add_chain(builder, piece) };
	uint32_t index = intern(&builder->lines, &line, sizeof(line)) - 1;
	if (index == chains->lines.count)
		vec_push(&chains->lines, line);
	chains->lines.items[index].ns += piece->last.ns;
	chains->total_ns += piece->last.ns;

	const struct bins *bins = &builder->display.options->bins;
	for (uint64_t now_ns = piece->last.time_ns, end_ns = now_ns + piece->last.ns;
	     now_ns < end_ns;) {
		uint32_t bin = bins_at(bins, now_ns);
		uint64_t ns = MIN(end_ns, bins_start_ns(bins, bin + 1)) - now_ns;
		vec_push(&chains->bin_times, (struct bin_time){ index, bin, ns });
		now_ns += ns;
	}
}

struct chains *path_chains_build(struct explanation *explanation,
				 const struct chain_options *options)
{
	struct chains *chains = xcalloc(1, sizeof(*chains));
	struct builder builder = { explanation, chains,
				   .display = { .trace = explanation->trace,
						.options = options,
						.stacks = &chains->stacks,
						.names = &chains->names } };
	vec_resize(&chains->links, 1);
	command_causes_walk(explanation, add_piece, &builder);
	bin_times_merge(&chains->bin_times, chains->lines.count, options->bins.count);
	display_deinit(&builder.display);
	interner_deinit(&builder.links);
	interner_deinit(&builder.lines);
	vec_deinit(&builder.job_names);
	return chains;
}
