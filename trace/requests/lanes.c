#include "trace/requests/lanes.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/heap.h"

enum {
	MOST_HANDOVERS = 8 /* of one leg; of more, those nearest to its thread are kept */
};

struct builder {
	const struct trace *original;
	struct lanes *lanes;
	struct selection selection; /* of the waits; its filter is NULL if all pass */
	struct heap *free_lanes;    /* by thread: its lanes, by the end of their last requests */
	struct map inner_lanes;     /* by a lane and the thread that it hands over to */
	struct map stand_ins;       /* kinds, by the names of a lane and of a thread */
};

static uint32_t add_lane(struct builder *builder, uint32_t id, enum thread_role role)
{
	struct trace *trace = &builder->lanes->trace;
	struct thread lane = builder->original->threads.items[id];
	lane.role = role;
	lane.spans = (__typeof__(lane.spans)){ 0 };
	lane.samples.count = lane.joined_waits.count = 0;
	lane.end_ns = trace->start_ns;
	vec_push(&trace->threads, lane);
	vec_push(&builder->lanes->originals, id);
	vec_resize(&builder->lanes->uses, builder->lanes->uses.count + 1);
	return trace->threads.count - 1;
}

static uint32_t take_lane(struct builder *builder, const struct request *request)
{
	struct heap *lanes = &builder->free_lanes[request->thread];
	const struct heap_entry *first = heap_first(lanes);
	struct heap_entry entry = { .key = request->end_ns };
	if (first && first->key <= request->start_ns) {
		entry.value = first->value;
		heap_replace_first(lanes, entry);
	} else {
		entry.value = add_lane(builder, request->thread, ROLE_TARGET);
		heap_push(lanes, entry);
	}
	return entry.value;
}

static uint32_t inner_lane(struct builder *builder, uint32_t outer, uint32_t thread)
{
	struct map_entry *entry = map_slot(&builder->inner_lanes, map_pair(outer, thread));
	if (!entry->value)
		entry->value = add_lane(builder, thread, ROLE_FOLLOWED);
	return entry->value;
}

static void add_span(struct builder *builder, uint32_t id, struct span span, uint64_t end_ns,
		     struct lane_use use)
{
	struct thread *lane = &builder->lanes->trace.threads.items[id];
	if (span.start_ns > lane->end_ns)
		vec_push(&lane->spans, (struct span){ .start_ns = lane->end_ns });
	if (lane->role == ROLE_TARGET)
		*vec_slot(&builder->lanes->uses.items[id - builder->lanes->first],
			  lane->spans.count) = use;
	vec_push(&lane->spans, span);
	lane->end_ns = end_ns;
}

static uint32_t name_at(const struct builder *builder, uint32_t thread, uint64_t end_ns)
{
	return thread_name_at(builder->original, &builder->original->threads.items[thread],
			      end_ns - 1);
}

/* Adds a part of a leg. `part` has its time. */
static void add_part(struct builder *builder, uint32_t lane, struct lane_use use, struct leg part)
{
	struct trace *trace = &builder->lanes->trace;
	const struct sockets *sockets = &builder->original->sockets;
	uint32_t name = name_at(builder, sockets->requests.items[use.request].thread, part.end_ns);
	uint32_t waker_name = name_at(builder, part.thread, part.end_ns);
	if (!part.handover && !part.ending) {
		struct map_entry *kind = map_slot(&builder->stand_ins, map_pair(name, waker_name));
		kind->value =
			kind->value
				?: trace_add_kind(trace,
						  &(struct span_kind){ .state = SPAN_ASLEEP,
								       .flags = SPAN_TARGET |
										SPAN_STANDS_IN,
								       .name = name,
								       .waker_name = waker_name });
		add_span(builder, lane, (struct span){ part.start_ns, kind->value, part.thread },
			 part.end_ns, use);
		return;
	}

	/* The sleeps of the way, from the last to the first. */
	struct handover way[1 + MOST_HANDOVERS] = { { .thread = part.thread,
						      .kind = part.ending } };
	size_t count = 1;
	for (uint32_t id = part.handover; id && count < ARRAY_SIZE(way); id = way[count++].before)
		way[count] = sockets->handovers.items[id];
	for (size_t i = count; i-- && way[i].kind;) {
		struct span_kind kind = trace->kinds.items[way[i].kind];
		struct span span = { .start_ns = part.start_ns };
		kind.flags |= i + 1 == count ? SPAN_TARGET : 0;
		kind.name = i + 1 == count ? name : kind.name;
		if (i) {
			kind.waker_name = name_at(builder, way[i - 1].thread, part.end_ns);
			span.other = way[i - 1].kind ? inner_lane(builder, lane, way[i - 1].thread)
						     : part.thread;
		}
		span.kind = trace_add_kind(trace, &kind);
		add_span(builder, lane, span, part.end_ns, use);
		lane = span.other;
	}
}

/* Whether a leg passes that is a made-up sleep, or begins with one. */
static bool passes_whole(const struct builder *builder, const struct leg *leg)
{
	const struct trace *trace = builder->original;
	const struct filter *filter = builder->selection.filter;
	uint32_t kind = leg->ending;
	for (uint32_t id = leg->handover; id; id = trace->sockets.handovers.items[id].before)
		kind = trace->sockets.handovers.items[id].kind;
	uint64_t ns = leg->end_ns - leg->start_ns;
	return selection_has_stack(&builder->selection, trace->kinds.items[kind].stack) &&
	       (!filter->states[0] || strchr(filter->states, 'S')) && ns >= filter->min_ns &&
	       (!filter->has_max || ns <= filter->max_ns);
}

static void add_passing_parts(struct builder *builder, uint32_t lane, struct lane_use use,
			      const struct leg *leg)
{
	const struct trace *trace = builder->original;
	const struct thread *thread = &trace->threads.items[leg->thread];
	for (struct leg part = *leg; part.start_ns < leg->end_ns; part.start_ns = part.end_ns) {
		const struct span *span = thread_span_at(thread, part.start_ns);
		if (!span)
			return;
		part.end_ns = span_end_ns(thread, span);
		bool passes = selection_has_span(&builder->selection, leg->thread, span,
						 trace_wait_ns(trace, thread, span));
		if (span_kind(trace, span)->state == SPAN_RUNNING)
			passes &= selection_has_stack(
				&builder->selection,
				thread_sample_at(thread, span, part.start_ns, &part.end_ns));
		part.end_ns = MIN(part.end_ns, leg->end_ns);
		if (passes)
			add_part(builder, lane, use, part);
	}
}

static void add_leg(struct builder *builder, uint32_t lane, struct lane_use use, struct leg leg)
{
	if (builder->selection.filter && !leg.handover && !leg.ending)
		add_passing_parts(builder, lane, use, &leg);
	else if (!builder->selection.filter || passes_whole(builder, &leg))
		add_part(builder, lane, use, leg);
}

static void add_request(struct builder *builder, uint32_t index)
{
	const struct sockets *sockets = &builder->original->sockets;
	const struct request *request = &sockets->requests.items[index];
	uint32_t lane = builder->lanes->by_request[index] = take_lane(builder, request);
	for (uint32_t i = 0; i < request->leg_count; i++) {
		const struct leg *leg = &sockets->legs.items[request->first_leg + i];
		add_leg(builder, lane, (struct lane_use){ index, leg->phase }, *leg);
	}
}

static void copy_trace(struct lanes *lanes, const struct trace *trace)
{
	struct trace *copy = &lanes->trace;
	*copy = *trace;
	copy->threads.items =
		xmemdup(trace->threads.items, trace->threads.count * sizeof(struct thread));
	copy->threads.capacity = lanes->first = trace->threads.count;
	copy->kinds.items =
		xmemdup(trace->kinds.items, trace->kinds.count * sizeof(struct span_kind));
	copy->kinds.capacity = trace->kinds.count;
	copy->kinds_by_hash = (struct map){ 0 };
	memset(&copy->outgrown_kinds, 0, sizeof(copy->outgrown_kinds));
	copy->command_thread = 0;
	vec_foreach (thread, &copy->threads)
		thread->role = MIN(thread->role, ROLE_FOLLOWED);
	vec_foreach (kind, &copy->kinds)
		kind->flags &= ~SPAN_TARGET;
}

struct lanes *lanes_create(const struct trace *trace, const struct filter *filter)
{
	struct lanes *lanes = xcalloc(1, sizeof(*lanes));
	copy_trace(lanes, trace);
	lanes->by_request = xcalloc(trace->sockets.requests.count + 1, sizeof(uint32_t));
	struct builder builder = { trace, lanes,
				   .free_lanes =
					   xcalloc(trace->threads.count, sizeof(struct heap)) };
	struct filter of_waits = filter ? *filter : (struct filter){ 0 };
	of_waits.threads.count = 0;
	if (filter_chooses_waits(&of_waits))
		selection_init(&builder.selection, trace, &of_waits);
	for (uint32_t i = 0; i < trace->sockets.requests.count; i++)
		if (trace->sockets.requests.items[i].ns >= of_waits.slower_than_ns)
			add_request(&builder, i);

	selection_deinit(&builder.selection);
	for (size_t i = 0; i < trace->threads.count; i++)
		heap_deinit(&builder.free_lanes[i]);
	free(builder.free_lanes);
	map_deinit(&builder.inner_lanes);
	map_deinit(&builder.stand_ins);
	return lanes;
}

void lanes_destroy(struct lanes *lanes)
{
	if (!lanes)
		return;
	for (size_t i = 0; i < lanes->uses.count; i++) {
		vec_deinit(&lanes->uses.items[i]);
		vec_deinit(&lanes->trace.threads.items[lanes->first + i].spans);
	}
	vec_deinit(&lanes->uses);
	vec_deinit(&lanes->originals);
	vec_deinit(&lanes->trace.threads);
	trace_free_kinds(&lanes->trace);
	free(lanes->by_request);
	free(lanes);
}
