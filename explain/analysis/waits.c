/* Ranks the waits of all target threads, and finds what each cause cost. */
#include "base/alloc.h"
#include "explain/analysis/ends.h"
#include "explain/analysis/wait_stats.h"
#include "explain/rules/idle.h"

/* What the spans of one kind add up to. */
struct kind_sum {
	uint32_t wait;  /* the index plus 1, once any has counted */
	uint32_t queue; /* the text of the mutex that they wait for, or 0 */
	uint64_t counted_ns, idle_ns, all_ns;
};

struct ranking {
	struct explanation *explanation;
	struct idle *idle;     /* NULL to keep all */
	struct kind_sum *sums; /* by kind */
	struct interner keys;  /* of the waits */
	VEC(stay_vec) stays;   /* by wait */
	struct map deadlocked; /* by thread: its sleep */
};

static bool is_deadlocked(const struct ranking *ranking, uint32_t thread, const struct span *span)
{
	return map_get_pointer(&ranking->deadlocked, thread) == span;
}

static bool is_idle(const struct ranking *ranking, uint32_t thread, const struct span *span)
{
	return ranking->idle && idle_has_span(ranking->idle, thread, span) &&
	       !is_deadlocked(ranking, thread, span);
}

static struct place place_of_kind(struct explanation *explanation, const struct span_kind *kind)
{
	return sleep_place(explanation->trace, &explanation->places, kind->stack, kind->object);
}

/* A lock is one wait for all who queue on it, and the ways into a well-known one are one too. */
static uint32_t find_wait(struct ranking *ranking, const struct span_kind *kind)
{
	struct explanation *explanation = ranking->explanation;
	struct wait wait = { .for_cpu = kind->state == SPAN_RUNNABLE };
	if (!wait.for_cpu)
		wait.place = place_of_kind(explanation, kind);
	CLEANUP(buf_deinit) struct buf key = { 0 };
	bool shared = wait.place.class == WAIT_LOCK && wait.place.callers[0];
	buf_printf(&key, "%d;%s;%s;", wait.for_cpu, wait.place.label ?: "",
		   shared ? "" : explanation_name(explanation, kind->name));
	if (!wait.place.landmark)
		place_add_text(&key, &wait.place);
	uint32_t id = intern(&ranking->keys, key.data, key.size);
	if (id > explanation->waits.count) {
		vec_push(&explanation->waits, wait);
		vec_resize(&ranking->stays, id);
	}
	return id;
}

static void add_deadlocked(struct ranking *ranking, struct wait *wait, const struct span_kind *kind,
			   uint64_t ns)
{
	struct explanation *explanation = ranking->explanation;
	struct activity activity = explanation_activity(explanation, kind->name, kind);
	activity.ending = ENDING_DEADLOCK;
	struct cause *cause = causes_find(&explanation->causes, &activity);
	causes_add(&explanation->causes, cause, kind->stack, ns);
	shares_add(&cause->objects, explanation_object(explanation, kind->object), ns);
	shares_add(&wait->ends, cause->id, ns);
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
		if (kind->object && trace->objects.items[kind->object].kind == CAPTURE_OBJECT_MUTEX)
			sum->queue = explanation_object(explanation, kind->object);
	}
	uint64_t ns = stay.end_ns - stay.start_ns;
	struct wait *wait = &explanation->waits.items[sum->wait - 1];
	stay.queue = sum->queue;
	vec_push(&ranking->stays.items[sum->wait - 1], stay);
	sum->counted_ns += ns;
	if (wait->for_cpu)
		shares_add(&wait->wakers, explanation_holder(explanation, thread, span), ns);
	else if (is_deadlocked(ranking, thread_id(trace, thread), span))
		add_deadlocked(ranking, wait, kind, ns);
}

static void count_thread(struct ranking *ranking, const struct thread *thread)
{
	struct explanation *explanation = ranking->explanation;
	const struct trace *trace = explanation->trace;
	uint32_t id = thread_id(trace, thread);
	bool chosen = false;
	vec_foreach (span, &thread->spans) {
		struct stay stay = { span->start_ns, span_end_ns(thread, span), 0 };
		if (stay.start_ns < explanation->from_ns)
			stay.start_ns = explanation->from_ns;
		if (stay.end_ns > explanation->to_ns)
			stay.end_ns = explanation->to_ns;
		if (stay.start_ns >= stay.end_ns)
			continue;
		struct kind_sum *sum = &ranking->sums[span->kind];
		uint64_t ns = stay.end_ns - stay.start_ns;
		sum->all_ns += ns;
		if (!selection_has_span(&explanation->selection, id, span,
					trace_wait_ns(trace, thread, span)))
			continue;
		chosen = true;
		if (is_idle(ranking, id, span))
			sum->idle_ns += ns;
		else if (span_kind(trace, span)->state == SPAN_RUNNING)
			sum->counted_ns += ns;
		else
			count_wait(ranking, thread, span, stay);
	}
	explanation->threads += chosen;
}

static const char *waker_of(const struct explanation *explanation, const struct span_kind *kind)
{
	if (kind->end == CHAIN_END_NONE)
		return explanation_name(explanation, kind->waker_name);
	return kind->flags & SPAN_NEVER_WOKEN ? "[never woken]" : chain_ends[kind->end].label;
}

static void add_to_wait(struct explanation *explanation, const struct span_kind *kind,
			const struct kind_sum *sum, uint32_t name)
{
	struct wait *wait = &explanation->waits.items[sum->wait - 1];
	uint64_t ns = sum->counted_ns;
	wait->ns += ns;
	shares_add(&wait->threads, name, ns);
	if (wait->for_cpu)
		return;
	shares_add(&wait->stacks, kind->stack, ns);
	shares_add(&wait->objects, explanation_object(explanation, kind->object), ns);
	shares_add(&wait->wakers, explanation_intern(explanation, waker_of(explanation, kind)), ns);
	if (kind->owner_tid && kind->flags & SPAN_NEVER_WOKEN)
		shares_add(&wait->owners, kind->owner_tid, ns);
}

static void add_idle_place(struct explanation *explanation, const struct span_kind *kind,
			   uint64_t ns)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	struct place place = place_of_kind(explanation, kind);
	buf_add_string(&text, explanation_name(explanation, kind->name));
	if (place.call)
		buf_printf(&text, " in %s", place.callers[0] ?: place.call);
	shares_add(&explanation->idle_places, explanation_intern(explanation, buf_string(&text)),
		   ns);
	explanation->idle_ns += ns;
}

static void add_up_kinds(struct ranking *ranking)
{
	struct explanation *explanation = ranking->explanation;
	for (size_t id = 1; id < explanation->trace->kinds.count; id++) {
		const struct span_kind *kind = &explanation->trace->kinds.items[id];
		const struct kind_sum *sum = &ranking->sums[id];
		uint32_t name =
			explanation_intern(explanation, explanation_name(explanation, kind->name));
		if (sum->idle_ns)
			add_idle_place(explanation, kind, sum->idle_ns);
		if (sum->wait) {
			add_to_wait(explanation, kind, sum, name);
		} else if (sum->counted_ns) {
			explanation->running_ns += sum->counted_ns;
			shares_add(&explanation->running_threads, name, sum->counted_ns);
		}
	}
}

static void find_own_times(struct ranking *ranking)
{
	struct explanation *explanation = ranking->explanation;
	CLEANUP(map_deinit) struct map own_ns = { 0 };
	for (size_t id = 1; id < explanation->trace->kinds.count; id++) {
		const struct span_kind *kind = &explanation->trace->kinds.items[id];
		if (!ranking->sums[id].all_ns || kind->state == SPAN_UNTRACED ||
		    (kind->state == SPAN_ASLEEP && kind->end == CHAIN_END_NONE))
			continue;
		struct activity activity = explanation_activity(explanation, kind->name, kind);
		map_slot(&own_ns, causes_activity(&explanation->causes, &activity))->value +=
			ranking->sums[id].all_ns;
	}
	vec_foreach (cause, &explanation->causes.by_id)
		if (*cause)
			(*cause)->own_ns = map_get(&own_ns, (*cause)->activity);
}

static uint32_t wait_of(void *context, uint32_t thread, const struct span *span)
{
	const struct ranking *ranking = context;
	if (is_deadlocked(ranking, thread, span) || is_idle(ranking, thread, span))
		return 0;
	return ranking->sums[span->kind].wait;
}

static void finish_wait(struct explanation *explanation, struct wait *wait, const stay_vec *stays)
{
	struct shares *all[] = { &wait->stacks, &wait->threads, &wait->objects,    &wait->wakers,
				 &wait->owners, &wait->ends,    &wait->handed_ends };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		shares_rank(all[i]);
	if (wait->place.landmark)
		wait->place = *places_get(&explanation->places, shares_top(&wait->stacks).id);

	CLEANUP(shares_deinit) struct shares queues = { 0 };
	vec_foreach (stay, stays)
		shares_add(&queues, stay->queue, stay->end_ns - stay->start_ns);
	shares_rank(&queues);
	spread_measure(wait, stays, shares_top(&queues).id);
}

static int largest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(shares_top(&a->ends).id, shares_top(&b->ends).id);
}

void explain_waits(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	struct ranking ranking = { .explanation = explanation,
				   .idle = explanation->options.keep_idle ? NULL
									  : idle_create(trace),
				   .sums = xcalloc(trace->kinds.count, sizeof(struct kind_sum)) };
	vec_foreach (deadlock, &explanation->deadlocks)
		vec_foreach (member, &deadlock->threads)
			map_slot(&ranking.deadlocked, member->thread)->pointer =
				(void *)member->sleep;
	vec_foreach (thread, &trace->threads)
		count_thread(&ranking, thread);
	add_up_kinds(&ranking);
	ends_follow(explanation, wait_of, &ranking);
	find_own_times(&ranking);

	for (size_t i = 0; i < explanation->waits.count; i++) {
		finish_wait(explanation, &explanation->waits.items[i], &ranking.stays.items[i]);
		vec_deinit(&ranking.stays.items[i]);
	}
	vec_sort(&explanation->waits, largest_first);
	shares_rank(&explanation->idle_places);
	shares_rank(&explanation->running_threads);

	idle_destroy(ranking.idle);
	free(ranking.sums);
	interner_deinit(&ranking.keys);
	vec_deinit(&ranking.stays);
	map_deinit(&ranking.deadlocked);
}

void wait_deinit(struct wait *wait)
{
	shares_deinit(&wait->stacks);
	shares_deinit(&wait->threads);
	shares_deinit(&wait->objects);
	shares_deinit(&wait->wakers);
	shares_deinit(&wait->owners);
	shares_deinit(&wait->ends);
	shares_deinit(&wait->handed_ends);
}
