#include "collapse/chains/sweep.h"

#include "base/alloc.h"
#include "base/program.h"
#include "collapse/chains/wait_forest.h"

enum {
	STOPS_PER_PROGRESS = 1 << 16,
	SPANS_AHEAD = 12, /* to prefetch: the hardware cannot follow thousands of threads' arrays */
};

/* The next place where a thread has something to do with the forest. */
struct stop {
	uint64_t key; /* twice the time, plus 1 for a switch-out, which so comes first */
	uint32_t thread, span;
};

/* A heap: the greatest key is first. */
typedef VEC(struct stop) stop_heap;

static void sift_down(stop_heap *heap, size_t at, struct stop stop)
{
	struct stop *stops = heap->items;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && stops[child + 1].key > stops[child].key;
		if (stops[child].key <= stop.key)
			break;
		stops[at] = stops[child];
	}
	stops[at] = stop;
}

/* Moves to the wake of the thread's previous sleep that has a waker, if there is one. */
static bool find_wake(const struct ledger *ledger, struct stop *stop)
{
	const struct thread *thread = &ledger->trace->threads.items[stop->thread];
	while (stop->span) {
		const struct span *span = &thread->spans.items[--stop->span];
		if (stop->span >= SPANS_AHEAD)
			__builtin_prefetch(span - SPANS_AHEAD);
		if (!span_has_waker(ledger->trace, span))
			continue;
		struct interval part = ledger_clip(ledger, thread, span);
		stop->key = 2 * part.end_ns;
		if (part.start_ns < part.end_ns)
			return true;
	}
	return false;
}

static void fill_heap(const struct ledger *ledger, stop_heap *heap)
{
	for (uint32_t id = 1; id < ledger->trace->threads.count; id++) {
		struct stop stop = { 0, id, ledger->trace->threads.items[id].spans.count };
		if (find_wake(ledger, &stop))
			vec_push(heap, stop);
	}
	for (size_t i = heap->count / 2; i--;)
		sift_down(heap, i, heap->items[i]);
}

/* Returns whether the thread has a further stop. */
static bool take_stop(struct forest *forest, struct stop *stop)
{
	if (stop->key % 2) {
		forest_reach_switch_out(forest, stop->thread);
		return find_wake(forest->ledger, stop);
	}
	const struct thread *thread = &forest->ledger->trace->threads.items[stop->thread];
	const struct span *sleep = &thread->spans.items[stop->span];
	forest_reach_wake(forest, stop->thread, sleep, stop->key / 2);
	stop->key = 2 * ledger_clip(forest->ledger, thread, sleep).start_ns + 1;
	return true;
}

static void show_progress(const struct selection *selection, uint64_t time_ns)
{
	program_progress("following chains",
			 (double)(selection->to_ns - time_ns) /
				 (double)(selection->to_ns - selection->from_ns));
}

void sweep_sleeps(struct ledger *ledger)
{
	CLEANUP(forest_deinit) struct forest forest;
	forest_init(&forest, ledger);
	stop_heap heap = { 0 };
	fill_heap(ledger, &heap);
	for (uint64_t taken = 1; heap.count; taken++) {
		struct stop stop = heap.items[0];
		if (taken % STOPS_PER_PROGRESS == 0)
			show_progress(&ledger->selection, stop.key / 2);
		if (!take_stop(&forest, &stop))
			stop = heap.items[--heap.count];
		sift_down(&heap, 0, stop);
	}
	program_progress_end();
	vec_deinit(&heap);
}
