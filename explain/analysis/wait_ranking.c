#include "explain/analysis/wait_ranking.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "explain/analysis/longest_waits.h"
#include "explain/analysis/wait_causes.h"
#include "explain/analysis/witnesses.h"
#include "trace/waits/sleeps.h"

enum {
	FEWEST_WITNESSES = 8
};

/* A trace has many spans of few kinds, so time is summed by kind before anything is looked up. */
struct kind_sum {
	uint32_t wait;  /* 1 plus the index of the kind's wait, or 0 if no span of it has counted */
	uint32_t queue; /* the mutex that its spans wait for, as an id for shares, or 0 */
	uint64_t counted_ns, idle_ns;
	uint64_t all_ns; /* of all its spans, whether or not they count */
};

struct ranking {
	struct explanation *explanation;
	const struct idle *idle; /* NULL if idle waits count too */
	struct kind_sum *sums;   /* by kind */
	struct interner wait_keys;
	VEC(stay_vec) stays; /* by wait */
};

static bool is_idle(const struct ranking *ranking, uint32_t thread, const struct span *span)
{
	return ranking->idle && idle_has_span(ranking->idle, thread, span);
}

static struct wait_site site_of_kind(struct explanation *explanation, const struct span_kind *kind)
{
	return sleep_site(explanation->trace, &explanation->sites, kind);
}

/*
 * Returns 1 plus the index of the wait that a kind of span belongs to. Waits differ in their label,
 * their thread's name and their call path. But a lock that the program takes in a known function is
 * one wait for all threads that queue on it, and a landmark stands for any call path.
 */
static uint32_t find_wait(struct ranking *ranking, const struct span_kind *kind)
{
	struct explanation *explanation = ranking->explanation;
	struct wait wait = { .for_cpu = kind->state == SPAN_RUNNABLE };
	if (!wait.for_cpu)
		wait.site = site_of_kind(explanation, kind);
	wait.limit =
		wait.for_cpu && kind->limit ? &explanation->trace->limits.items[kind->limit] : NULL;
	bool is_shared = wait.site.class == WAIT_LOCK && wait.site.path.callers[0];
	struct call_path path = wait.site.landmark ? (struct call_path){ 0 } : wait.site.path;
	const char *names[] = { wait.site.label,
				is_shared ? NULL : explanation_name(explanation, kind->name),
				path.call, path.callers[0], path.callers[1] };
	uintptr_t key[1 + ARRAY_SIZE(names)] = { wait.for_cpu ? 1 + kind->limit : 0 };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		key[1 + i] = (uintptr_t)share_ids_keep(&explanation->causes.ids, names[i]);

	uint32_t id = wait.number = intern(&ranking->wait_keys, key, sizeof(key));
	if (id > explanation->waits.count)
		vec_push(&explanation->waits, wait);
	return id;
}

static void count_wait(struct ranking *ranking, const struct thread *thread,
		       const struct span *span, struct stay stay)
{
	struct explanation *explanation = ranking->explanation;
	const struct trace *trace = explanation->trace;
	const struct span_kind *kind = span_kind(trace, span);
	struct kind_sum *sum = &ranking->sums[span->kind];
	if (!sum->wait) {
		sum->wait = find_wait(ranking, kind);
		if (sleep_object(trace, kind)->type == OBJECT_MUTEX)
			sum->queue = explanation_object(explanation, kind->object);
	}
	uint64_t ns = stay.end_ns - stay.start_ns;
	struct wait *wait = &explanation->waits.items[sum->wait - 1];
	stay.queue = sum->queue;
	stay_vec *stays = vec_slot(&ranking->stays, sum->wait - 1);
	/* The pieces and the tries of one wait are one stay. */
	bool goes_on = kind->flags & (SPAN_PIECE | SPAN_JOINED) && stays->count &&
		       vec_last(stays)->thread == stay.thread &&
		       vec_last(stays)->end_ns > trace_whole_span(trace, thread, span).start_ns;
	if (goes_on)
		vec_last(stays)->end_ns = stay.end_ns;
	else
		vec_push(stays, stay);
	sum->counted_ns += ns;
	if (wait->for_cpu)
		shares_add(&wait->cpu_holders, explanation_cpu_holder(explanation, thread, span),
			   ns);
}

static void count_thread(struct ranking *ranking, const struct thread *thread)
{
	struct explanation *explanation = ranking->explanation;
	const struct trace *trace = explanation->trace;
	uint32_t id = thread_id(trace, thread);
	const struct filter *filter = explanation->selection.filter;
	bool chosen = false, needs_length = filter->min_ns || filter->has_max;
	vec_foreach (span, &thread->spans) {
		struct stay stay = { .start_ns = MAX(span->start_ns, explanation->from_ns),
				     .end_ns = MIN(span_end_ns(thread, span), explanation->to_ns),
				     .thread = id };
		if (stay.start_ns >= stay.end_ns)
			continue;
		struct kind_sum *sum = &ranking->sums[span->kind];
		uint64_t ns = stay.end_ns - stay.start_ns;
		sum->all_ns += ns;
		if (!selection_has_span(&explanation->selection, id, span,
					needs_length ? trace_wait_ns(trace, thread, span) : 0))
			continue;
		chosen = true;
		if (is_idle(ranking, id, span))
			sum->idle_ns += ns;
		else if (span_kind(trace, span)->state != SPAN_RUNNING)
			count_wait(ranking, thread, span, stay);
	}
	explanation->threads += chosen;
	explanation->goroutines += chosen && thread->flags & THREAD_GOROUTINE;
}

static uint32_t waker_of(struct explanation *explanation, const struct span_kind *kind)
{
	if (kind->end == CHAIN_END_NONE && !(kind->flags & SPAN_HELD))
		return explanation_actor(explanation, kind->waker_name);
	/* A holder is no waker. */
	enum chain_end end = kind->end
				     ?: kind->flags & SPAN_UNENDED ? CHAIN_END_NEVER_WOKEN
								   : CHAIN_END_TIMER;
	return share_id_of_actor(&explanation->causes.ids, (struct actor){ .end = end });
}

static void add_to_wait(struct explanation *explanation, const struct span_kind *kind,
			const struct kind_sum *sum, uint32_t actor)
{
	struct wait *wait = &explanation->waits.items[sum->wait - 1];
	uint64_t ns = sum->counted_ns;
	wait->ns += ns;
	shares_add(&wait->threads, actor, ns);
	if (wait->for_cpu)
		return;
	shares_add(&wait->stacks, kind->stack, ns);
	shares_add(&wait->objects, explanation_object(explanation, kind->object), ns);
	shares_add(&wait->wakers, waker_of(explanation, kind), ns);
	if (kind->owner_tid && kind->flags & SPAN_UNENDED)
		shares_add(&wait->owners, kind->owner_tid, ns);
}

static void add_idle_place(struct explanation *explanation, const struct span_kind *kind,
			   uint64_t ns)
{
	struct wait_site site = site_of_kind(explanation, kind);
	struct call_path path = site.path;
	explanation->has_unwoken_helper |=
		kind->end == CHAIN_END_NEVER_WOKEN && wait_class_may_hang_unseen(site.class);
	struct idle_place place = { explanation_name(explanation, kind->name),
				    path.callers[0] ?: path.call, path.source };
	shares_add(&explanation->idle_places,
		   share_id_of_idle_place(&explanation->causes.ids, place), ns);
	explanation->idle_ns += ns;
}

static void add_up_kinds(struct ranking *ranking)
{
	struct explanation *explanation = ranking->explanation;
	for (size_t id = 1; id < explanation->trace->kinds.count; id++) {
		const struct span_kind *kind = &explanation->trace->kinds.items[id];
		const struct kind_sum *sum = &ranking->sums[id];
		uint32_t actor = explanation_actor(explanation, kind->name);
		if (sum->idle_ns)
			add_idle_place(explanation, kind, sum->idle_ns);
		if (sum->wait)
			add_to_wait(explanation, kind, sum, actor);
	}
}

/* Finds how long the threads of each cause did what it says, to set against what it cost others. */
static void find_own_times(struct ranking *ranking)
{
	struct explanation *explanation = ranking->explanation;
	CLEANUP(map_deinit) struct map own_ns = { 0 };
	for (size_t id = 1; id < explanation->trace->kinds.count; id++) {
		const struct span_kind *kind = &explanation->trace->kinds.items[id];
		if (!ranking->sums[id].all_ns || kind->end == CHAIN_END_UNTRACED ||
		    kind->end == CHAIN_END_NONE)
			continue;
		struct far_end end = { .thread = kind->name,
				       .end = kind->end,
				       .stack = kind->stack,
				       .object = kind->object,
				       .limit = kind->state == SPAN_RUNNING ? 0 : kind->limit,
				       .flags = kind->flags };
		struct activity activity = explanation_activity(explanation, &end);
		map_slot(&own_ns, causes_activity_id(&explanation->causes, &activity))->value +=
			ranking->sums[id].all_ns;
	}
	vec_foreach (cause, &explanation->causes.by_id)
		if (*cause)
			(*cause)->own_ns = map_get(&own_ns, (*cause)->activity);
}

static uint32_t wait_of(void *context, uint32_t thread, const struct span *span)
{
	const struct ranking *ranking = context;
	if (is_idle(ranking, thread, span))
		return 0;
	return ranking->sums[span->kind].wait;
}

/*
 * Each wait gets its share of the witnesses, and a small one a few. They are spaced evenly over its
 * stays.
 */
static void take_witnesses(struct ranking *ranking, const struct wait *wait, const stay_vec *stays)
{
	struct explanation *explanation = ranking->explanation;
	uint64_t count =
		(unsigned __int128)wait->ns * WITNESS_COUNT / (explanation->causes.total_ns ?: 1);
	uint64_t spacing_ns = wait->ns / MAX(count, explanation->waits.count < WITNESS_COUNT
							    ? FEWEST_WITNESSES
							    : 1) +
			      1,
		 ahead_ns = spacing_ns / 2;
	vec_foreach (stay, stays) {
		const struct thread *thread = &explanation->trace->threads.items[stay->thread];
		for (; ahead_ns < stay->end_ns - stay->start_ns; ahead_ns += spacing_ns) {
			struct appearance first = {
				stay->thread, thread_span_at(thread, stay->start_ns + ahead_ns),
				stay->start_ns + ahead_ns, spacing_ns
			};
			/* The moment may fall between two tries. */
			if (wait_of(ranking, first.thread, first.span) == wait->number)
				witnesses_follow(explanation, wait->number, first);
		}
		ahead_ns -= stay->end_ns - stay->start_ns;
	}
}

static void finish_wait(struct explanation *explanation, struct wait *wait, const stay_vec *stays)
{
	struct shares *all[] = { &wait->stacks, &wait->objects,      &wait->threads,
				 &wait->wakers, &wait->cpu_holders,  &wait->owners,
				 &wait->causes, &wait->others_causes };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		shares_rank(all[i]);
	/*
	 * A wait may have several lines, or with a landmark several callers. Its largest stack
	 * decides.
	 */
	if (!wait->for_cpu)
		wait->site.path =
			wait_sites_get(&explanation->sites, shares_top(&wait->stacks).id)->path;
	wait->stats = wait_stats_measure(stays);
}

static int largest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	return COMPARE(b->ns, a->ns)
		       ?: COMPARE(shares_top(&a->causes).id, shares_top(&b->causes).id);
}

void wait_ranking_find(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	struct ranking ranking = { .explanation = explanation,
				   .idle = explanation->options.keep_idle
						   ? NULL
						   : explanation_idle(explanation),
				   .sums = xcalloc(trace->kinds.count, sizeof(struct kind_sum)) };
	vec_foreach (thread, &trace->threads)
		count_thread(&ranking, thread);
	add_up_kinds(&ranking);
	wait_causes_find(explanation, wait_of, &ranking);
	find_own_times(&ranking);

	for (size_t i = 0; i < ranking.stays.count; i++) {
		take_witnesses(&ranking, &explanation->waits.items[i], &ranking.stays.items[i]);
		finish_wait(explanation, &explanation->waits.items[i], &ranking.stays.items[i]);
		longest_waits_consider(explanation, explanation->waits.items[i].number,
				       &ranking.stays.items[i]);
		vec_deinit(&ranking.stays.items[i]);
	}
	longest_waits_finish(explanation);
	vec_sort(&explanation->waits, largest_first);
	shares_rank(&explanation->idle_places);
	explanation->running = running_time_find(&explanation->selection);

	free(ranking.sums);
	interner_deinit(&ranking.wait_keys);
	vec_deinit(&ranking.stays);
}
