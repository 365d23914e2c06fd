/*
 * With kernel names, steps_init() makes a chain stop growing at its farthest hop to a user thread.
 * So the sweep only ever builds the far end of a chain, and such ends are few.
 */
#include "collapse/chains/far_ends.h"

#include "collapse/chains/sweep.h"

/* What a chain says about its far end. Wakers are ids in the steps' table of them. */
struct route {
	uint32_t end; /* the step */
	uint32_t has_waker, last_waker;
	/* Only if the last waker is the kernel's: */
	uint32_t has_client, client; /* the last waker that is not */
	uint32_t client_stack;       /* of the hop after that one, or else of the first hop */
};

struct end_finder {
	struct chain_builder builder;
	far_end_vec *ends;
	struct interner routes;    /* the `note` of a chain is the id of its route */
	struct pair_memo numbers;  /* by head and route: the index in `ends`, plus 1 */
	VEC(uint32_t) trace_names; /* by the id as printed */
};

static void find_trace_ids(struct end_finder *finder)
{
	const struct trace *trace = finder->builder.trace;
	struct display *display = &finder->builder.steps.display;
	for (uint32_t name = trace->names.count; name--;)
		*vec_slot(&finder->trace_names, display_merged_name(display, name)) = name;
}

static bool is_kernel(const struct end_finder *finder, uint32_t waker)
{
	return finder->builder.steps.wakers.items[waker].is_kernel;
}

static struct route route_of(const struct end_finder *finder, uint32_t id)
{
	const struct chain_builder *builder = &finder->builder;
	const struct chain *chain = chain_table_get(&builder->chains, id);
	struct route route = { .end = chain->summary.end,
			       .has_waker = chain->summary.hops > 0,
			       .last_waker = chain->summary.last_waker };
	if (!route.has_waker || !is_kernel(finder, route.last_waker))
		return route;
	for (bool follows_user = true; chain->next;
	     chain = chain_table_get(&builder->chains, chain->next)) {
		const struct link *hop = &steps_get(&builder->steps, chain->summary.first)->link;
		if (follows_user)
			route.client_stack = hop->stack;
		follows_user = !is_kernel(finder, hop->waker);
		if (follows_user) {
			route.has_client = true;
			route.client = hop->waker;
		}
	}
	return route;
}

static struct far_end far_end_of(const struct end_finder *finder, struct line_head head,
				 const struct route *route)
{
	const struct steps *steps = &finder->builder.steps;
	const uint32_t *names = finder->trace_names.items;
	const struct step *last = steps_get(steps, route->end);
	struct far_waker waiter = { names[head.thread], 0,
				    steps->kernel_names[names[head.thread]] };
	struct far_waker far = route->has_waker ? steps->wakers.items[route->last_waker] : waiter;
	struct far_end end = { .group = head.group,
			       .waiter = waiter.name,
			       .has_waker = route->has_waker,
			       .thread = far.name,
			       .job = far.job,
			       .end = last->link.end,
			       .stack = last->link.stack,
			       .object = last->details.object,
			       .limit = last->details.limit,
			       .flags = last->details.flags,
			       .holder =
				       last->details.holder ? names[last->details.holder - 1] : 0 };
	if (!route->has_waker || !far.is_kernel)
		return end;
	end.client_is_waiter = !route->has_client;
	struct far_waker client = route->has_client ? steps->wakers.items[route->client] : waiter;
	if (!client.is_kernel) {
		end.client = client.name;
		end.client_job = client.job;
		end.client_stack = route->client_stack;
	}
	return end;
}

static void add_share(struct end_finder *finder, uint32_t head, struct share share)
{
	uint32_t id = waker_path_build(&finder->builder.path, share);
	struct chain *chain = chain_table_get(&finder->builder.chains, id);
	if (!chain->note) {
		struct route route = route_of(finder, id);
		chain->note = intern(&finder->routes, &route, sizeof(route));
	}
	uint32_t number = pair_memo_get(&finder->numbers, head, chain->note);
	if (!number) {
		vec_push(finder->ends, far_end_of(finder, finder->builder.heads.by_id.items[head],
						  interned_data(&finder->routes, chain->note)));
		number = pair_memo_set(&finder->numbers, head, chain->note, finder->ends->count);
	}
	finder->ends->items[number - 1].ns += share.ns;
}

static void take_shares(void *finder, uint32_t head, const share_vec *shares)
{
	vec_foreach (share, shares)
		add_share(finder, head, *share);
}

void far_ends_find(far_end_vec *ends, const struct trace *trace,
		   const struct far_end_options *options)
{
	/* Folding a kernel thread's hops could drop the user thread that lies between them. */
	struct chain_options chain_options = { .keep_repeats = true,
					       .filter = options->filter,
					       .group_of = options->group_of,
					       .context = options->context };
	struct end_finder finder = { .ends = ends };
	chain_builder_init(&finder.builder, trace, &chain_options, options->kernel_names);
	find_trace_ids(&finder);

	sweep_run(&(struct sweep){ .builder = &finder.builder, .sink = { take_shares, &finder } });

	chains_destroy(chain_builder_finish(&finder.builder));
	interner_deinit(&finder.routes);
	pair_memo_deinit(&finder.numbers);
	vec_deinit(&finder.trace_names);
}
