#include "report/page_data/waterfall.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "explain/analysis/command_causes.h"

enum {
	MOST_OWN_PLACES = 20,
	LEAST_PARTS = 400, /* a place, or the sleep that an arrow ends, has one part in so many of
			      the time */
	WAITING_DISCOUNT = 8, /* a thread's wait for another counts for this much less than work */
	MOST_MOMENTS = 20000, /* at which a chain is looked at */
	MOST_SLICES = 1000,
	MOST_SLICES_OF_COMMAND = 12000,
	MOST_WAKES = 60,
};

static uint64_t key_of(const struct trace *trace, uint32_t thread, uint64_t time_ns)
{
	return map_pair(thread, thread_process_at(&trace->threads.items[thread], time_ns));
}

static uint32_t row_of(struct waterfall *waterfall, uint32_t thread, uint64_t time_ns)
{
	struct map_entry *entry =
		map_slot(&waterfall->rows_by_thread, key_of(waterfall->trace, thread, time_ns));
	if (!entry->value) {
		const struct span *span =
			thread_span_at(&waterfall->trace->threads.items[thread], time_ns);
		vec_push(&waterfall->rows,
			 (struct waterfall_row){ .first = { thread, span, time_ns, 1 } });
		entry->value = waterfall->rows.count;
	}
	return entry->value - 1;
}

/* `kind` is NULL outside a timeline. */
static struct doing doing_of(const struct span_kind *kind, uint32_t sample)
{
	if (!kind)
		return (struct doing){ .state = SPAN_UNTRACED, .end = CHAIN_END_UNTRACED };
	if (kind->state == SPAN_RUNNING)
		return (struct doing){ .state = SPAN_RUNNING, .end = kind->end, .stack = sample };
	return (struct doing){
		kind->state,      kind->end,
		kind->stack,      kind->object,
		kind->waker_name, kind->flags & (SPAN_HELD | SPAN_NOT_STARTED | SPAN_PUT_ASIDE),
		kind->limit
	};
}

static void add_slice(struct waterfall *waterfall, uint32_t thread, struct interval time,
		      struct doing doing, bool is_end)
{
	uint32_t index = row_of(waterfall, thread, time.start_ns);
	struct waterfall_row *row = &waterfall->rows.items[index];
	struct waterfall_slice *last = row->slices.count ? vec_last(&row->slices) : NULL;
	/* A thread that serves itself is on the path twice. The nearer to the end comes later. */
	if (last && last->end_ns > time.start_ns) {
		row->ns -= last->end_ns - time.start_ns;
		last->end_ns = time.start_ns;
		row->slices.count -= last->start_ns == last->end_ns;
		last = row->slices.count ? vec_last(&row->slices) : NULL;
	}
	row->ns += time.end_ns - time.start_ns;
	row->own_ns += is_end ? time.end_ns - time.start_ns : 0;
	if (last && last->end_ns == time.start_ns && last->is_end == is_end &&
	    !memcmp(&last->doing, &doing, sizeof(doing)))
		last->end_ns = time.end_ns;
	else
		vec_push(&row->slices, (struct waterfall_slice){ time.start_ns, time.end_ns, index,
								 doing, is_end, 0 });
}

static void add_piece(void *context, const struct path_piece *piece)
{
	struct waterfall *waterfall = context;
	const struct critical_step *step = piece->step;
	struct interval time = { piece->last.time_ns, piece->last.time_ns + piece->last.ns };
	for (size_t i = 0; i < step->waiter_count; i++) {
		/* In a pipeline, a stage that will wait for another may still be at work. */
		const struct span *sleep = step->waiters[i].span;
		row_of(waterfall, step->waiters[i].thread, time.start_ns);
		if (sleep->start_ns < time.end_ns)
			add_slice(waterfall, step->waiters[i].thread,
				  (struct interval){ MAX(time.start_ns, sleep->start_ns),
						     time.end_ns },
				  doing_of(span_kind(waterfall->trace, sleep), 0), false);
	}
	add_slice(waterfall, step->thread, time,
		  doing_of(step->span ? span_kind(waterfall->trace, step->span) : NULL,
			   piece->end.stack),
		  true);
}

/* Fills in the chain of a thread at one moment, and returns until when it stays as it is. */
static uint64_t find_chain(appearance_vec *chain, const struct trace *trace, uint32_t id,
			   uint64_t time_ns, uint32_t *sample)
{
	uint64_t until_ns = UINT64_MAX;
	for (chain->count = 0;; id = vec_last(chain)->span->other) {
		const struct thread *thread = &trace->threads.items[id];
		const struct span *span = thread_span_at(thread, time_ns);
		vec_push(chain, (struct appearance){ id, span, time_ns, 0 });
		if (!span)
			return until_ns;
		until_ns = MIN(until_ns, MIN(span_end_ns(thread, span),
					     thread_next_exec_ns(thread, time_ns)));
		uint64_t sampled_ns = until_ns;
		if (span_kind(trace, span)->state == SPAN_RUNNING)
			*sample = thread_sample_at(thread, span, time_ns, &sampled_ns);
		if (!span_has_waker(trace, span))
			return MIN(until_ns, sampled_ns);
	}
}

/* With `lanes`, the thread is one of theirs. A chain that changes very often is only sampled. */
static void follow_chain(struct waterfall *waterfall, const struct lanes *lanes, uint32_t thread,
			 struct interval time)
{
	const struct trace *trace = lanes ? &lanes->trace : waterfall->trace;
	uint64_t least_ns = (waterfall->time.end_ns - waterfall->time.start_ns) / MOST_MOMENTS + 1;
	appearance_vec chain = { 0 };
	for (uint64_t now_ns = time.start_ns, until_ns; now_ns < time.end_ns; now_ns = until_ns) {
		uint32_t sample = 0;
		until_ns = find_chain(&chain, trace, thread, now_ns, &sample);
		until_ns = MIN(time.end_ns, MAX(until_ns, now_ns + least_ns));
		vec_foreach (link, &chain) {
			const struct span_kind *kind =
				link->span ? span_kind(trace, link->span) : NULL;
			if (kind && kind->flags & SPAN_STANDS_IN)
				continue;
			bool is_lane = lanes && link->thread >= lanes->first;
			add_slice(waterfall,
				  is_lane ? lanes->originals.items[link->thread - lanes->first]
					  : link->thread,
				  (struct interval){ now_ns, until_ns }, doing_of(kind, sample),
				  link == vec_last(&chain));
		}
	}
	vec_deinit(&chain);
}

static uint64_t weight_of(const struct waterfall_row *row)
{
	return row->own_ns + (row->ns - row->own_ns) / WAITING_DISCOUNT;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct waterfall_row *a = *(struct waterfall_row *const *)left,
				   *b = *(struct waterfall_row *const *)right;
	return COMPARE(weight_of(b), weight_of(a)) ?: COMPARE(a, b);
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct waterfall_slice *)left)->start_ns,
		       ((const struct waterfall_slice *)right)->start_ns);
}

static void choose_places(struct waterfall *waterfall)
{
	VEC(struct waterfall_row *) ranked = { 0 };
	vec_foreach (row, &waterfall->rows)
		vec_push(&ranked, row);
	vec_sort(&ranked, heaviest_first);
	uint64_t least_ns = (waterfall->time.end_ns - waterfall->time.start_ns) / LEAST_PARTS;
	for (size_t i = 0; i < ranked.count; i++)
		ranked.items[i]->place =
			i < MOST_OWN_PLACES &&
			(ranked.items[i]->ns >= least_ns || ranked.count <= MOST_OWN_PLACES / 2);
	vec_deinit(&ranked);

	vec_foreach (row, &waterfall->rows) {
		row->place = row->place ? waterfall->own_places++ : UINT32_MAX;
		if (row->place != UINT32_MAX)
			continue;
		vec_foreach (slice, &row->slices)
			if (slice->is_end)
				vec_push(&waterfall->others, *slice);
		row->slices.count = 0;
	}
	vec_sort(&waterfall->others, earliest_first);
}

/* Whether the row has a slice about then; with `as_end`, one in which the path ended. */
static bool is_on_path(const struct waterfall_row *row, uint64_t time_ns, bool as_end)
{
	size_t count = vec_count_while(slice, &row->slices,
				       slice->start_ns <= time_ns + ARRIVAL_TO_WAKE_NS);
	while (count-- && row->slices.items[count].end_ns + ARRIVAL_TO_WAKE_NS >= time_ns)
		if (row->slices.items[count].is_end || !as_end)
			return true;
	return false;
}

/* Those that pass the path from one thread to another, as far as the trace has them as wakes. */
static void find_wakes_of(struct waterfall *waterfall, const struct waterfall_row *row)
{
	const struct trace *trace = waterfall->trace;
	const struct thread *thread = &trace->threads.items[row->first.thread];
	uint64_t least_ns = (waterfall->time.end_ns - waterfall->time.start_ns) / LEAST_PARTS;
	const struct span *span =
		thread_span_at(thread, row->first.time_ns - (row->first.time_ns > trace->start_ns));
	for (;
	     span && span < vec_last(&thread->spans) && span[1].start_ns <= waterfall->time.end_ns;
	     span++) {
		uint64_t time_ns = span[1].start_ns;
		if (!span_has_waker(trace, span) || span_kind(trace, span)->flags & SPAN_HELD ||
		    time_ns - span->start_ns < least_ns || !is_on_path(row, time_ns, false))
			continue;
		uint32_t from =
			map_get(&waterfall->rows_by_thread, key_of(trace, span->other, time_ns));
		if (from && is_on_path(&waterfall->rows.items[from - 1], time_ns, true))
			vec_push(&waterfall->wakes,
				 (struct waterfall_wake){ time_ns, time_ns - span->start_ns,
							  from - 1, row - waterfall->rows.items });
	}
}

static int longest_sleep_first(const void *left, const void *right)
{
	const struct waterfall_wake *a = left, *b = right;
	return COMPARE(b->slept_ns, a->slept_ns) ?: COMPARE(a->time_ns, b->time_ns);
}

/* Makes one of neighbours that together last no longer than `most_ns`. Returns how many are left.
 */
static size_t merge_slices(waterfall_slice_vec *slices, uint64_t most_ns)
{
	size_t kept = 0;
	vec_foreach (slice, slices) {
		struct waterfall_slice *last = kept ? &slices->items[kept - 1] : NULL;
		if (!last || slice->end_ns - last->start_ns > most_ns) {
			slices->items[kept++] = *slice;
			continue;
		}
		last->longest_ns = last->longest_ns ?: last->end_ns - last->start_ns;
		uint64_t ns = slice->longest_ns ?: slice->end_ns - slice->start_ns;
		if (ns > last->longest_ns)
			*last = (struct waterfall_slice){ last->start_ns, 0,
							  slice->row,     slice->doing,
							  slice->is_end,  ns };
		last->end_ns = slice->end_ns;
	}
	return slices->count = kept;
}

static void finish(struct waterfall *waterfall, size_t most_slices)
{
	choose_places(waterfall);
	vec_foreach (row, &waterfall->rows)
		if (row->slices.count)
			find_wakes_of(waterfall, row);
	vec_sort(&waterfall->wakes, longest_sleep_first);
	waterfall->wakes.count = MIN(waterfall->wakes.count, MOST_WAKES);

	uint64_t first_ns =
		(waterfall->time.end_ns - waterfall->time.start_ns) / most_slices / 4 + 1;
	for (uint64_t most_ns = 0;; most_ns = MAX(first_ns, most_ns + most_ns / 2 + 1)) {
		size_t count = merge_slices(&waterfall->others, most_ns);
		vec_foreach (row, &waterfall->rows)
			count += merge_slices(&row->slices, most_ns);
		if (count <= most_slices)
			return;
	}
}

void waterfall_of_command(struct waterfall *waterfall, struct explanation *explanation)
{
	*waterfall = (struct waterfall){ explanation->trace,
					 .time = { explanation->from_ns, explanation->to_ns } };
	command_causes_walk(explanation, add_piece, waterfall);
	finish(waterfall, MOST_SLICES_OF_COMMAND);
}

void waterfall_of_request(struct waterfall *waterfall, const struct explanation *explanation,
			  const struct request *request)
{
	const struct sockets *sockets = &explanation->trace->sockets;
	const struct lanes *lanes = explanation->requests.lanes;
	*waterfall = (struct waterfall){ explanation->trace,
					 .time = { request->start_ns, request->end_ns } };
	for (uint32_t i = 0; i < request->leg_count; i++) {
		const struct leg *leg = &sockets->legs.items[request->first_leg + i];
		follow_chain(waterfall, lanes, lanes->by_request[request - sockets->requests.items],
			     (struct interval){ leg->start_ns, leg->end_ns });
	}
	finish(waterfall, MOST_SLICES);
}

void waterfall_of_wait(struct waterfall *waterfall, const struct explanation *explanation,
		       const struct longest_wait *wait)
{
	*waterfall = (struct waterfall){ explanation->trace,
					 .time = { wait->start_ns, wait->start_ns + wait->ns } };
	follow_chain(waterfall, NULL, wait->thread, waterfall->time);
	finish(waterfall, MOST_SLICES);
}

void waterfall_deinit(struct waterfall *waterfall)
{
	vec_foreach (row, &waterfall->rows)
		vec_deinit(&row->slices);
	vec_deinit(&waterfall->rows);
	vec_deinit(&waterfall->others);
	vec_deinit(&waterfall->wakes);
	map_deinit(&waterfall->rows_by_thread);
}
