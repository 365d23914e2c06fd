#include "collapse/chains/sweep.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "base/program.h"

enum {
	BATCH_SHARES = 64,
	STOPS_PER_CHECK = 16, /* of how full the tables are */
	STOPS_PER_PROGRESS = 1 << 14,
	/* Spans are prefetched, since the processor cannot follow thousands of threads' arrays. */
	SPANS_AHEAD = 12,
	/* Tables with this many entries take about 2 MB, and so mostly stay in the caches. */
	USUAL_TABLE_LIMIT = 1 << 15,
};

/* Shares that have the same head and bin, and wait to go to the sink in one call. */
struct batch {
	uint32_t head;
	uint32_t bin;
	size_t count;
	struct share shares[BATCH_SHARES];
};

static void flush_batch(struct sweep *sweep, struct batch *batch)
{
	sweep->builder->bin = batch->bin;
	if (batch->count)
		sweep->sink.take(sweep->sink.context, batch->head,
				 &(share_vec){ batch->shares, batch->count, BATCH_SHARES });
	batch->count = 0;
}

/* The start of the bin that holds the moment before `time_ns`, but not before --from. */
static uint64_t bin_start_before(const struct chain_builder *builder, uint64_t time_ns,
				 uint32_t *bin)
{
	const struct bins *bins = &builder->options->bins;
	uint64_t from_ns = builder->heads.selection.from_ns;
	if (!bins->count || time_ns <= from_ns)
		return from_ns;
	*bin = bins_at(bins, time_ns - 1);
	return MAX(from_ns, bins_start_ns(bins, *bin));
}

/* Gives the sink the spans of a thread whose lines need no other thread's timeline. */
static void sweep_own_spans(struct sweep *sweep, uint32_t thread)
{
	struct chain_builder *builder = sweep->builder;
	const struct trace *trace = builder->trace;
	const struct selection *selection = &builder->heads.selection;
	unsigned states = view_states(builder->options->view);
	bool follows_wakers = chain_options_follow_wakers(builder->options);

	struct batch batch;
	batch.head = batch.bin = batch.count = 0;
	uint64_t bin_start_ns = selection->to_ns;
	struct reverse_cursor cursor =
		reverse_cursor_from(&trace->threads.items[thread], selection->to_ns);
	while (cursor.time_ns > selection->from_ns) {
		if (cursor.time_ns == bin_start_ns) {
			flush_batch(sweep, &batch);
			bin_start_ns = bin_start_before(builder, cursor.time_ns, &batch.bin);
		}
		struct piece piece = reverse_cursor_peek(&cursor, bin_start_ns);
		struct share share = { .ns = cursor.time_ns - piece.start_ns };
		cursor.time_ns = piece.start_ns;
		if (!piece.span)
			continue;
		enum span_state state = span_kind(trace, piece.span)->state;
		if (!(states & 1 << state) || (follows_wakers && span_has_waker(trace, piece.span)))
			continue;
		if (state == SPAN_RUNNING && !selection_has_stack(selection, piece.sampled_stack))
			continue;
		uint32_t head = line_heads_of_span(&builder->heads, thread, piece.span);
		if (!head)
			continue;
		uint32_t step = state == SPAN_RUNNING
					? steps_of_running(&builder->steps, piece.sampled_stack)
					: steps_of_span(&builder->steps, thread, piece.span, true);
		if (builder->tracker.ends)
			step = end_tracker_step(&builder->tracker, step, piece.span,
						piece.sampled_stack);
		share.chain = chain_table_of_step(&builder->chains, step);
		if (head != batch.head || batch.count == BATCH_SHARES)
			flush_batch(sweep, &batch);
		batch.head = head;
		batch.shares[batch.count++] = share;
	}
	flush_batch(sweep, &batch);
}

/* The next point in a thread's timeline at which the forest has something to do. */
struct stop {
	uint64_t time_ns;
	bool is_switch_out; /* or else it is the wake */
	uint32_t thread, span;
};

/* The heap gives the latest stop first, and at equal times the switch-outs first. */
static struct heap_entry entry_of_stop(struct stop stop)
{
	return (struct heap_entry){ .key = ~(2 * stop.time_ns + stop.is_switch_out),
				    .value = map_pair(stop.thread, stop.span) };
}

static struct stop stop_of_entry(const struct heap_entry *entry)
{
	return (struct stop){ ~entry->key / 2, ~entry->key % 2, entry->value >> 32,
			      (uint32_t)entry->value };
}

/* Moves a stop to the end of the thread's previous sleep that has a waker, if there is one. */
static inline bool find_wake(const struct chain_builder *builder, struct stop *stop)
{
	const struct thread *thread = &builder->trace->threads.items[stop->thread];
	stop->is_switch_out = false;
	while (stop->span) {
		const struct span *span = &thread->spans.items[--stop->span];
		if (stop->span >= SPANS_AHEAD)
			__builtin_prefetch(span - SPANS_AHEAD);
		if (!span_has_waker(builder->trace, span))
			continue;
		struct interval part = chain_builder_clip(builder, thread, span);
		stop->time_ns = part.end_ns;
		if (part.start_ns < part.end_ns)
			return true;
	}
	return false;
}

static void add_first_stops(const struct chain_builder *builder, struct heap *stops)
{
	const struct trace *trace = builder->trace;
	for (uint32_t thread = 1; thread < trace->threads.count; thread++) {
		struct stop stop = { .thread = thread,
				     .span = trace->threads.items[thread].spans.count };
		if (find_wake(builder, &stop))
			heap_push(stops, entry_of_stop(stop));
	}
}

/* Tells the forest of a stop, and moves that to the thread's next one. False if there is none. */
static bool take_stop(struct wait_forest *forest, struct stop *stop)
{
	if (stop->is_switch_out) {
		wait_forest_reach_switch_out(forest, stop->thread);
		return find_wake(forest->builder, stop);
	}
	const struct thread *thread = &forest->builder->trace->threads.items[stop->thread];
	const struct span *sleep = &thread->spans.items[stop->span];
	wait_forest_reach_wake(forest, stop->thread, sleep, stop->time_ns);
	stop->time_ns = chain_builder_clip(forest->builder, thread, sleep).start_ns;
	stop->is_switch_out = true;
	return true;
}

/*
 * Starting afresh costs something for each thread and each step, so the limit grows with those.
 * That keeps the cost in proportion to the work that filled the tables.
 */
static uint64_t table_limit(const struct sweep *sweep)
{
	const struct chain_builder *builder = sweep->builder;
	if (builder->options->table_limit)
		return builder->options->table_limit;
	return USUAL_TABLE_LIMIT + sweep->extra_room +
	       4 * (builder->trace->threads.count + builder->steps.by_id.count);
}

static void show_progress(const struct selection *selection, uint64_t time_ns)
{
	program_progress("following chains",
			 (double)(selection->to_ns - time_ns) /
				 (double)(selection->to_ns - selection->from_ns));
}

static void sweep_sleeps(struct sweep *sweep)
{
	struct chain_builder *builder = sweep->builder;
	CLEANUP(wait_forest_deinit) struct wait_forest forest;
	wait_forest_init(&forest, builder, sweep->sink);
	CLEANUP(heap_deinit) struct heap stops = { 0 };
	add_first_stops(builder, &stops);

	uint64_t next_check = STOPS_PER_CHECK;
	uint64_t bin_start_ns =
		bin_start_before(builder, builder->heads.selection.to_ns, &builder->bin);
	for (uint64_t taken = 1; heap_first(&stops) && !sweep->stopped; taken++) {
		struct stop stop = stop_of_entry(heap_first(&stops));
		uint64_t now_ns = stop.time_ns;
		/* A sleep that starts with a bin lies in it, and one that ends there does not. */
		while (now_ns + stop.is_switch_out <= bin_start_ns) {
			wait_forest_start_afresh(&forest, bin_start_ns);
			bin_start_ns = bin_start_before(builder, bin_start_ns, &builder->bin);
		}
		if (take_stop(&forest, &stop))
			heap_replace_first(&stops, entry_of_stop(stop));
		else
			heap_remove_first(&stops);

		if (taken % STOPS_PER_PROGRESS == 0)
			show_progress(&builder->heads.selection, now_ns);
		/* The forest can only start afresh once all stops at this time have been taken. */
		if (taken < next_check || !heap_first(&stops) ||
		    stop_of_entry(heap_first(&stops)).time_ns == now_ns)
			continue;
		next_check = taken + STOPS_PER_CHECK;
		if (wait_forest_size(&forest) > table_limit(sweep)) {
			builder->chains_multiply = true;
			wait_forest_start_afresh(&forest, now_ns);
		}
	}
	program_progress_end();
}

void sweep_run(struct sweep *sweep)
{
	struct chain_builder *builder = sweep->builder;
	chain_table_clear(&builder->chains);
	for (uint32_t thread = 1; thread < builder->trace->threads.count; thread++)
		if (builder->trace->threads.items[thread].role == ROLE_TARGET && !sweep->hops_only)
			sweep_own_spans(sweep, thread);
	if (chain_options_follow_wakers(builder->options))
		sweep_sleeps(sweep);
}
