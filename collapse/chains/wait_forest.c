#include "collapse/chains/wait_forest.h"

#include "base/alloc.h"

enum {
	KEPT_SHARES = 256, /* a thread keeps room for this many shares until its next sleep */
	SHORT_WAY = 8,     /* a way of up to this many nodes is not worth shortcuts */
	FEW_SHARES = 4,    /* up to this many shares are not worth merging */
	FEW_CLASSES = 8, /* a way with no more classes of hops than this has few different chains */
};

void wait_forest_init(struct wait_forest *forest, struct chain_builder *builder,
		      struct share_sink sink)
{
	const struct trace *trace = builder->trace;
	*forest = (struct wait_forest){ .builder = builder,
					.sink = sink,
					.prefixes.chains = &builder->chains };
	forest->nodes = xcalloc(trace->threads.count, sizeof(*forest->nodes));
	for (size_t i = 0; i < trace->threads.count; i++)
		forest->nodes[i].cursor =
			reverse_cursor_from(&trace->threads.items[i], trace->end_ns);
}

void wait_forest_deinit(struct wait_forest *forest)
{
	for (size_t i = 0; i < forest->builder->trace->threads.count; i++) {
		chain_totals_deinit(&forest->nodes[i].totals);
		vec_deinit(&forest->nodes[i].shortcut.shares);
	}
	free(forest->nodes);
	hop_prefixes_clear(&forest->prefixes);
	vec_deinit(&forest->way);
	vec_deinit(&forest->shares);
	vec_deinit(&forest->sums);
}

static uint32_t running_stack(const struct chain_builder *builder, const struct piece *piece)
{
	return builder->drops_lent_stacks && piece->span->other ? 0 : piece->sampled_stack;
}

/* Adds to the totals of a thread that does not hang what it did, back to `time_ns`. */
static void catch_up(struct wait_forest *forest, uint32_t thread, uint64_t time_ns)
{
	struct chain_builder *builder = forest->builder;
	struct wait_node *node = &forest->nodes[thread];
	if (!node->totals.open_marks)
		node->cursor.time_ns = time_ns;
	while (node->cursor.time_ns > time_ns) {
		struct piece piece = reverse_cursor_peek(&node->cursor, time_ns);
		uint32_t step = builder->steps.untraced;
		if (piece.span && span_kind(builder->trace, piece.span)->state == SPAN_RUNNING)
			step = steps_of_running(&builder->steps, running_stack(builder, &piece));
		else if (piece.span)
			step = steps_of_span(&builder->steps, thread, piece.span, false);
		if (builder->tracker.ends)
			step = end_tracker_step(&builder->tracker, step, piece.span,
						piece.sampled_stack);
		chain_totals_add(&node->totals, chain_table_of_step(&builder->chains, step),
				 node->cursor.time_ns - piece.start_ns);
		node->cursor.time_ns = piece.start_ns;
	}
}

static void hang(struct wait_forest *forest, uint32_t thread, const struct span *sleep,
		 uint32_t head, uint64_t time_ns)
{
	struct wait_node *node = &forest->nodes[thread], *waker = &forest->nodes[sleep->other];
	catch_up(forest, thread, time_ns);
	node->sleep = sleep;
	node->start_ns = chain_builder_clip(forest->builder, node->cursor.thread, sleep).start_ns;
	node->waker = sleep->other;
	struct steps *steps = &forest->builder->steps;
	/* For far ends, the hop is what tells who the thread was. */
	bool has_hop =
		steps->kernel_names || !(span_kind(steps->trace, sleep)->flags & SPAN_STANDS_IN);
	node->hop = has_hop ? steps_of_span(steps, thread, sleep, false) : 0;
	if (forest->builder->tracker.ends)
		node->facts =
			end_tracker_hop(&forest->builder->tracker, node->cursor.thread, sleep);
	node->head = head;
	catch_up(forest, sleep->other, time_ns);
	node->mark = chain_totals_open_mark(&waker->totals);
}

void wait_forest_reach_wake(struct wait_forest *forest, uint32_t thread, const struct span *sleep,
			    uint64_t time_ns)
{
	/*
	 * A sleep that does not count is only hung if another thread needs it as an explanation.
	 * So the waker may be asleep just before this time without hanging, and the loop hangs it.
	 */
	for (bool needed = forest->nodes[thread].totals.open_marks; !forest->nodes[thread].sleep;
	     needed = true) {
		uint32_t head = line_heads_of_span(&forest->builder->heads, thread, sleep);
		if (!head && !needed)
			return;
		hang(forest, thread, sleep, head, time_ns);
		thread = sleep->other;
		sleep = reverse_cursor_peek(&forest->nodes[thread].cursor, 0).span;
		if (!sleep || !span_has_waker(forest->builder->trace, sleep))
			return;
	}
}

/* Adds up the shares that have the same chain. */
static void merge_shares(struct wait_forest *forest, share_vec *shares)
{
	if (shares->count <= FEW_SHARES)
		return;
	if (forest->sums.count < forest->builder->chains.by_id.count)
		vec_resize(&forest->sums, forest->builder->chains.by_id.count);
	uint64_t *sums = forest->sums.items;
	struct share *items = shares->items;
	size_t count = shares->count, kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct share share = items[i];
		items[kept].chain = share.chain;
		kept += !sums[share.chain];
		sums[share.chain] += share.ns;
	}
	for (size_t i = 0; i < kept; i++) {
		items[i].ns = sums[items[i].chain];
		sums[items[i].chain] = 0;
	}
	shares->count = kept;
}

static void append_shares(share_vec *shares, const share_vec *more)
{
	if (!more->count)
		return;
	vec_reserve(shares, shares->count + more->count);
	memcpy(shares->items + shares->count, more->items, more->count * sizeof(*more->items));
	shares->count += more->count;
}

/*
 * The node that a shortcut leads to hangs for at least as long as the shortcut's owner. But sleeps
 * that start at the same time are taken off in any order, so it can be gone already.
 */
static bool has_shortcut(const struct wait_forest *forest, const struct wait_node *node)
{
	return node->shortcut.to && forest->nodes[node->shortcut.to].sleep == node->shortcut.sleep;
}

static struct wait_node *above(const struct wait_forest *forest, const struct wait_node *node)
{
	return &forest->nodes[has_shortcut(forest, node) ? node->shortcut.to : node->waker];
}

/*
 * Tells the far ends of the shares from `first` on that they are behind the hop of `node`.
 * Returns whether that has settled them all.
 */
static bool pass_hop(struct wait_forest *forest, const struct wait_node *node, share_vec *shares,
		     size_t first)
{
	struct end_tracker *tracker = &forest->builder->tracker;
	for (struct share *share = shares->items + first; share < shares->items + shares->count;
	     share++)
		if (!end_tracker_is_settled(tracker, share->chain))
			share->chain = end_tracker_pass_hop(tracker, node->facts, share->chain);
	return end_tracker_hop_settles(tracker, node->facts);
}

/* `shares` holds the chains so far of the node above `node`. This turns them into its own. */
static void step_down(struct wait_forest *forest, const struct wait_node *node, share_vec *shares)
{
	bool first = !shares->count;
	if (has_shortcut(forest, node)) {
		vec_foreach (share, shares)
			share->chain = hop_prefix_apply(&forest->prefixes, node->shortcut.prefix,
							share->chain);
		append_shares(shares, &node->shortcut.shares);
	} else {
		chain_totals_since(&forest->nodes[node->waker].totals, node->mark, shares);
		if (node->facts && shares->count)
			pass_hop(forest, node, shares, 0);
		for (size_t i = 0; node->hop && i < shares->count; i++)
			shares->items[i].chain = chain_table_prepend(
				&forest->builder->chains, node->hop, shares->items[i].chain);
	}
	if (!first)
		merge_shares(forest, shares);
}

static uint32_t prefix_of(struct wait_forest *forest, const struct wait_node *node)
{
	return has_shortcut(forest, node) ? node->shortcut.prefix
					  : hop_prefix_of_hop(&forest->prefixes, node->hop);
}

/* Whether `other` hangs for as long as `node` still will. Until then, its totals cannot change. */
static bool outlasts(const struct wait_node *other, const struct wait_node *node)
{
	return other->sleep && other->start_ns <= node->start_ns;
}

/* Gives a node a shortcut past the node above it, unless that shortcut could go out of date. */
static bool skip_one(struct wait_forest *forest, struct wait_node *node)
{
	struct wait_node *skipped = above(forest, node);
	if (!node->hop || !outlasts(skipped, node) || !outlasts(above(forest, skipped), node))
		return false;
	struct wait_node *to = above(forest, skipped);
	/* Chains that come by a shortcut pass no hop one by one. */
	if (to->facts && !end_tracker_hop_settles(&forest->builder->tracker, to->facts))
		return false;
	uint32_t prefix = hop_prefix_compose(&forest->prefixes, prefix_of(forest, node),
					     prefix_of(forest, skipped));
	if (!prefix)
		return false;

	forest->shares.count = 0;
	step_down(forest, skipped, &forest->shares);
	step_down(forest, node, &forest->shares);
	share_vec spare = node->shortcut.shares;
	node->shortcut = (struct shortcut){ to - forest->nodes, prefix, to->sleep, forest->shares };
	forest->shares = spare;
	return true;
}

/* Lists the nodes that hang, from `node` up. It takes shortcuts. */
static void find_way(struct wait_forest *forest, struct wait_node *node)
{
	for (forest->way.count = 0; node->sleep; node = above(forest, node))
		vec_push(&forest->way, node);
}

/* Builds every chain, from its far end. This is quickest where many shares end up as one. */
static void gather_chains(struct wait_forest *forest, struct wait_node *node)
{
	find_way(forest, node);
	if (forest->way.count > SHORT_WAY) {
		for (size_t i = forest->way.count; --i;)
			while (skip_one(forest, forest->way.items[i]))
				continue;
		find_way(forest, node);
	}
	catch_up(forest, (*vec_last(&forest->way))->waker, node->start_ns);
	forest->shares.count = 0;
	for (size_t i = forest->way.count; i--;)
		step_down(forest, forest->way.items[i], &forest->shares);
}

/*
 * Adds each share from `first` on to an equal earlier one, if the cache knows of one. A share that
 * it misses only costs time, and what it holds is checked, so it never needs to be cleared.
 */
static void merge_latest_shares(struct wait_forest *forest, size_t first)
{
	struct share *shares = forest->shares.items;
	size_t kept = first;
	for (size_t i = first; i < forest->shares.count; i++) {
		struct share share = shares[i];
		uint32_t *earlier =
			&forest->share_cache[((share.run * 0x9e3779b9 >> 16) + share.chain) %
					     WAIT_FOREST_SHARE_CACHE];
		if (*earlier < kept && shares[*earlier].chain == share.chain &&
		    shares[*earlier].run == share.run) {
			shares[*earlier].ns += share.ns;
		} else {
			*earlier = kept;
			shares[kept++] = share;
		}
	}
	forest->shares.count = kept;
}

/* Builds no chain, but visits every node of the way. The shares refer to the builder's path. */
static void gather_along_path(struct wait_forest *forest, struct wait_node *sleeper)
{
	struct waker_path *path = &forest->builder->path;
	share_vec *shares = &forest->shares;
	waker_path_clear(path);
	shares->count = forest->way.count = 0;
	for (struct wait_node *node = sleeper; node->sleep;) {
		struct wait_node *waker = &forest->nodes[node->waker];
		if (!waker->sleep)
			catch_up(forest, node->waker, sleeper->start_ns);
		size_t known = shares->count;
		chain_totals_since(&waker->totals, node->mark, shares);
		if (node->facts)
			vec_push(&forest->way, node);
		for (size_t i = forest->way.count; i-- && shares->count > known;)
			if (pass_hop(forest, forest->way.items[i], shares, known))
				break;
		bool is_new_run = !node->hop || waker_path_add(path, node->hop);
		for (size_t i = known; i < shares->count; i++)
			waker_path_prepend(path, &shares->items[i]);
		if (!is_new_run)
			merge_latest_shares(forest, known);
		node = waker;
	}
}

/* Whether the way up is long and its hops are much alike, so that shortcuts pay. */
static bool is_plain_queue(const struct wait_forest *forest, const struct wait_node *node)
{
	/* With nothing to keep them short, the chains of a queue are as many as its places. */
	if (!forest->builder->chains.folds_repeats && !forest->builder->chains.depth)
		return false;
	uint32_t classes[FEW_CLASSES];
	size_t class_count = 0, length = 0;
	bool took_shortcut = false;
	for (; node->sleep; node = above(forest, node), length++) {
		uint32_t class = steps_get(&forest->builder->steps, node->hop)->class;
		size_t i = 0;
		while (i < class_count && classes[i] != class)
			i++;
		if (i == FEW_CLASSES)
			return false;
		classes[i] = class;
		class_count += i == class_count;
		took_shortcut |= has_shortcut(forest, node);
	}
	return took_shortcut || length > SHORT_WAY;
}

/* Leaves in `shares` what explains the sleep that `node` hangs by, back to its `start_ns`. */
static void gather(struct wait_forest *forest, struct wait_node *node)
{
	/* The chains of far ends stop growing, so building them is always the quicker way. */
	if (forest->builder->chains_multiply && !forest->builder->steps.kernel_names &&
	    !is_plain_queue(forest, node))
		gather_along_path(forest, node);
	else
		gather_chains(forest, node);
}

static void cut_shares(struct wait_forest *forest)
{
	vec_foreach (share, &forest->shares)
		waker_path_cut(&forest->builder->path, share);
}

/* --depth may cut off the step that knows a chain's far end, so the head takes that over. */
static void give_each_with_its_far_end(struct wait_forest *forest, uint32_t head)
{
	struct chain_builder *builder = forest->builder;
	vec_foreach (share, &forest->shares) {
		uint32_t far_end = end_tracker_end_of(&builder->tracker, share->chain);
		waker_path_cut(&builder->path, share);
		forest->sink.take(forest->sink.context,
				  line_heads_with_far_end(&builder->heads, head, far_end),
				  &(share_vec){ share, 1, 1 });
	}
}

static void give_to_sink(struct wait_forest *forest, uint32_t head)
{
	if (forest->builder->path.depth && forest->builder->tracker.ends) {
		give_each_with_its_far_end(forest, head);
		return;
	}
	if (forest->builder->path.depth)
		cut_shares(forest);
	forest->sink.take(forest->sink.context, head, &forest->shares);
}

static void add_to_totals(struct wait_forest *forest, struct wait_node *node)
{
	if (forest->builder->chains.depth)
		cut_shares(forest);
	vec_foreach (share, &forest->shares)
		chain_totals_add(&node->totals, waker_path_build(&forest->builder->path, *share),
				 share->ns);
}

static bool is_needed(const struct wait_node *node)
{
	return node->head || node->totals.open_marks;
}

/* Takes a node off, and with it each waker that only hung to explain the one below. */
static void take_off(struct wait_forest *forest, struct wait_node *node)
{
	do {
		struct wait_node *waker = &forest->nodes[node->waker];
		chain_totals_close_mark(&waker->totals, node->mark);
		node->sleep = NULL;
		node->shortcut.to = 0;
		if (node->shortcut.shares.capacity > KEPT_SHARES)
			vec_deinit(&node->shortcut.shares);
		node = waker;
	} while (node->sleep && !is_needed(node));
}

void wait_forest_reach_switch_out(struct wait_forest *forest, uint32_t thread)
{
	struct wait_node *node = &forest->nodes[thread];
	if (!node->sleep)
		return;
	gather(forest, node);
	if (node->totals.open_marks)
		add_to_totals(forest, node);
	if (node->head)
		give_to_sink(forest, node->head);
	node->cursor.time_ns = node->start_ns;
	take_off(forest, node);
}

size_t wait_forest_size(const struct wait_forest *forest)
{
	return chain_table_size(&forest->builder->chains) + hop_prefixes_size(&forest->prefixes);
}

struct cut_sleep {
	uint32_t thread;
	const struct span *span;
};

void wait_forest_start_afresh(struct wait_forest *forest, uint64_t time_ns)
{
	struct wait_node *nodes = forest->nodes;
	VEC(struct cut_sleep) sleeps = { 0 };
	for (uint32_t thread = 1; thread < forest->builder->trace->threads.count; thread++) {
		nodes[thread].start_ns = time_ns;
		if (nodes[thread].sleep && nodes[thread].head)
			vec_push(&sleeps, (struct cut_sleep){ thread, nodes[thread].sleep });
	}
	vec_foreach (sleep, &sleeps) {
		gather(forest, &nodes[sleep->thread]);
		give_to_sink(forest, nodes[sleep->thread].head);
	}
	/* The sleeps that do not count go and return with those that they explain. */
	vec_foreach (sleep, &sleeps)
		take_off(forest, &nodes[sleep->thread]);
	chain_table_clear(&forest->builder->chains);
	hop_prefixes_clear(&forest->prefixes);
	vec_foreach (sleep, &sleeps)
		wait_forest_reach_wake(forest, sleep->thread, sleep->span, time_ns);
	vec_deinit(&sleeps);
}
