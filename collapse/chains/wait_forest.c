#include "collapse/chains/wait_forest.h"

#include "base/alloc.h"

enum {
	KEPT_SHARES = 256, /* room that a thread keeps for its next sleep */
	SHORT_WAY = 8,     /* is not worth shortening */
	FEW_SHARES = 4,    /* are not worth merging */
};

void forest_init(struct forest *forest, struct ledger *ledger)
{
	const struct trace *trace = ledger->trace;
	*forest = (struct forest){ .ledger = ledger, .prefixes.links = &ledger->links };
	forest->nodes = xcalloc(trace->threads.count, sizeof(*forest->nodes));
	for (size_t i = 0; i < trace->threads.count; i++)
		forest->nodes[i].reader =
			reverse_cursor_from(&trace->threads.items[i], trace->end_ns);
}

void forest_deinit(struct forest *forest)
{
	for (size_t i = 0; i < forest->ledger->trace->threads.count; i++) {
		tally_deinit(&forest->nodes[i].tally);
		vec_deinit(&forest->nodes[i].shortcut.shares);
	}
	free(forest->nodes);
	prefixes_deinit(&forest->prefixes);
	vec_deinit(&forest->way);
	vec_deinit(&forest->shares);
	vec_deinit(&forest->sums);
}

/* Tallies what a thread that does not hang did, back to `time_ns`. */
static void catch_up(struct forest *forest, uint32_t thread, uint64_t time_ns)
{
	struct ledger *ledger = forest->ledger;
	struct node *node = &forest->nodes[thread];
	if (!node->tally.open_marks)
		node->reader.time_ns = time_ns;
	while (node->reader.time_ns > time_ns) {
		struct piece piece = reverse_cursor_peek(&node->reader, time_ns);
		uint32_t chain = ledger->untraced;
		if (piece.span && span_kind(ledger->trace, piece.span)->state == SPAN_RUNNING)
			chain = ledger_running_link(ledger, piece.sampled_stack);
		else if (piece.span)
			chain = ledger_waker_link(ledger, thread, piece.span);
		tally_add(&node->tally, chain, node->reader.time_ns - piece.start_ns);
		node->reader.time_ns = piece.start_ns;
	}
}

static void hang(struct forest *forest, uint32_t thread, const struct span *sleep, uint32_t head,
		 uint64_t time_ns)
{
	struct node *node = &forest->nodes[thread], *waker = &forest->nodes[sleep->other];
	catch_up(forest, thread, time_ns);
	node->sleep = sleep;
	node->start_ns = ledger_clip(forest->ledger, node->reader.thread, sleep).start_ns;
	node->waker = sleep->other;
	node->hop = ledger_waker_link(forest->ledger, thread, sleep);
	node->head = head;
	catch_up(forest, sleep->other, time_ns);
	node->mark = tally_open_mark(&waker->tally);
}

void forest_reach_wake(struct forest *forest, uint32_t thread, const struct span *sleep,
		       uint64_t time_ns)
{
	/* Wakers whose own sleeps end at this same time must hang now, as they are now needed. */
	for (bool needed = forest->nodes[thread].tally.open_marks; !forest->nodes[thread].sleep;
	     needed = true) {
		uint32_t head = ledger_head(forest->ledger, thread, sleep);
		if (!head && !needed)
			return;
		hang(forest, thread, sleep, head, time_ns);
		thread = sleep->other;
		sleep = reverse_cursor_peek(&forest->nodes[thread].reader, 0).span;
		if (!sleep || !span_has_waker(forest->ledger->trace, sleep))
			return;
	}
}

/* Makes each chain occur once. */
static void merge_shares(struct forest *forest, share_vec *shares)
{
	if (shares->count <= FEW_SHARES)
		return;
	if (forest->sums.count < forest->ledger->chains->links.count)
		vec_resize(&forest->sums, forest->ledger->chains->links.count);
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

/* A shortcut outlasts its sleeper, but for sleeps that start together and so go in any order. */
static bool has_shortcut(const struct forest *forest, const struct node *node)
{
	return node->shortcut.to && forest->nodes[node->shortcut.to].sleep == node->shortcut.sleep;
}

static struct node *above(const struct forest *forest, const struct node *node)
{
	return &forest->nodes[has_shortcut(forest, node) ? node->shortcut.to : node->waker];
}

/* Turns the chains so far of the node above into those of `node`. */
static void step_down(struct forest *forest, const struct node *node, share_vec *shares)
{
	bool first = !shares->count;
	if (has_shortcut(forest, node)) {
		vec_foreach (share, shares)
			share->chain = prefix_apply(&forest->prefixes, node->shortcut.prefix,
						    share->chain);
		append_shares(shares, &node->shortcut.shares);
	} else {
		tally_since(&forest->nodes[node->waker].tally, node->mark, shares);
		vec_foreach (share, shares)
			share->chain =
				links_prepend(&forest->ledger->links, node->hop, share->chain);
	}
	if (!first)
		merge_shares(forest, shares);
}

static uint32_t prefix_of(struct forest *forest, const struct node *node)
{
	return has_shortcut(forest, node) ? node->shortcut.prefix
					  : prefix_of_hop(&forest->prefixes, node->hop);
}

/* Whether `other` hangs for as long as `node` still will, so that its tally stands still. */
static bool outlasts(const struct node *other, const struct node *node)
{
	return other->sleep && other->start_ns <= node->start_ns;
}

/* Lets a node skip the one above it, if that can never go stale. */
static bool skip_one(struct forest *forest, struct node *node)
{
	struct node *skipped = above(forest, node);
	if (!outlasts(skipped, node) || !outlasts(above(forest, skipped), node))
		return false;
	struct node *to = above(forest, skipped);
	uint32_t prefix = prefix_compose(&forest->prefixes, prefix_of(forest, node),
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

/* Lists the nodes that hang, from `node` up. */
static void find_way(struct forest *forest, struct node *node)
{
	for (forest->way.count = 0; node->sleep; node = above(forest, node))
		vec_push(&forest->way, node);
}

/* Leaves in `shares` the chains of the whole sleep that `node` hangs by. */
static void gather(struct forest *forest, struct node *node)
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

static bool is_needed(const struct node *node)
{
	return node->head || node->tally.open_marks;
}

/* Also takes off each waker that only hung to explain the one below. */
static void take_off(struct forest *forest, struct node *node)
{
	do {
		struct node *waker = &forest->nodes[node->waker];
		tally_close_mark(&waker->tally, node->mark);
		node->sleep = NULL;
		node->shortcut.to = 0;
		if (node->shortcut.shares.capacity > KEPT_SHARES)
			vec_deinit(&node->shortcut.shares);
		node = waker;
	} while (node->sleep && !is_needed(node));
}

void forest_reach_switch_out(struct forest *forest, uint32_t thread)
{
	struct node *node = &forest->nodes[thread];
	if (!node->sleep)
		return;
	gather(forest, node);
	vec_foreach (share, &forest->shares) {
		if (node->head)
			ledger_add(forest->ledger, node->head, share->chain, share->ns);
		if (node->tally.open_marks)
			tally_add(&node->tally, share->chain, share->ns);
	}
	node->reader.time_ns = node->start_ns;
	take_off(forest, node);
}
