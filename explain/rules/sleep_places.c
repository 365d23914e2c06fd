#include "explain/rules/sleep_places.h"

#include "base/alloc.h"
#include "trace/like_stacks.h"

struct finder {
	struct sleep_places *found;
	const struct trace *trace;
	struct wait_sites *sites;
	struct like_stacks stacks;
	struct interner place_ids;
};

static void add_object(struct place *place, uint32_t object)
{
	size_t word = 0;
	while (word < WORDS_PER_CONDITION && place->objects[word] && place->objects[word] != object)
		word++;
	if (word < WORDS_PER_CONDITION)
		place->objects[word] = object;
	else
		place->many_objects = true;
}

static uint32_t user_depth(const struct stacks *stacks, uint32_t id)
{
	struct stack stack = stacks_get(stacks, id);
	uint32_t depth = 0;
	while (depth < stack.count &&
	       !(stacks_frame(stacks, stack.frames[depth]).flags & FRAME_KERNEL))
		depth++;
	return depth;
}

static uint32_t find_visitor(struct finder *finder, const struct thread *thread,
			     const struct span *span)
{
	const struct trace *trace = finder->trace;
	const struct span_kind *kind = span_kind(trace, span);
	struct sleep_places *found = finder->found;
	enum wait_class class = sleep_class(trace, finder->sites, span);
	uint32_t job = thread_job_at(trace, thread, span->start_ns), id = thread_id(trace, thread);
	uint32_t key[] = { job, job ? 0 : thread->pid,
			   like_stacks_get(&finder->stacks, kind->stack), class };
	uint32_t number = intern(&finder->place_ids, key, sizeof(key));
	struct place *place = vec_slot(&found->places, number);
	place->depth = user_depth(&trace->stacks, kind->stack);
	add_object(place, kind->object);

	struct map_entry *entry = map_slot(&found->visitor_by_place, map_pair(id, number));
	if (!entry->value) {
		entry->value = found->visitors.count;
		vec_push(&found->visitors, (struct visitor){ number, id, .class = class });
		place->threads++;
	}
	return entry->value;
}

static void add_sleep(struct finder *finder, const struct thread *thread, const struct span *span)
{
	const struct trace *trace = finder->trace;
	const struct span_kind *kind = span_kind(trace, span);
	struct map_entry *entry = map_slot(&finder->found->visitor_by_kind,
					   map_pair(thread_id(trace, thread), span->kind));
	if (!entry->value)
		entry->value = find_visitor(finder, thread, span);
	struct visitor *visitor = &finder->found->visitors.items[entry->value];
	struct place *place = &finder->found->places.items[visitor->place];
	visitor->sleeps++;
	visitor->sleeps_after_work += !!(kind->flags & SPAN_AFTER_WORK);
	visitor->was_woken |= kind->end == CHAIN_END_NONE;
	place->woken_sleeps += kind->end == CHAIN_END_NONE;
	if (kind->end == CHAIN_END_TIMER)
		place->timed_ns += span_ns(thread, span);
	place->spare_threads +=
		kind->end == CHAIN_END_NEVER_WOKEN && span->start_ns == trace->start_ns;
}

void sleep_places_find(struct sleep_places *places, const struct trace *trace,
		       struct wait_sites *sites)
{
	struct finder finder = { places, trace, sites,
				 .stacks = { &trace->stacks, .likeness = LIKE_IN_USER_FRAMES } };
	*places = (struct sleep_places){ 0 };
	vec_resize(&places->places, 1);
	vec_resize(&places->visitors, 1);
	trace_foreach_span (thread, span, trace)
		if (span_is_sleep(trace, span))
			add_sleep(&finder, thread, span);
	like_stacks_deinit(&finder.stacks);
	interner_deinit(&finder.place_ids);
}

void sleep_places_deinit(struct sleep_places *places)
{
	vec_deinit(&places->places);
	vec_deinit(&places->visitors);
	map_deinit(&places->visitor_by_kind);
	map_deinit(&places->visitor_by_place);
}
