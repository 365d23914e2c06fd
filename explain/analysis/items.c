#include "explain/analysis/items.h"

#include <sys/param.h>

#include "base/alloc.h"

/* An item before its parts are known. Its index plus 1 is its group in the sweep. */
struct found {
	uint64_t start_ns;
	uint32_t thread;
	uint32_t last_span; /* of a wait */
	uint32_t request;
};

struct finder {
	struct explanation *explanation; /* of the trace that is swept */
	const struct idle *idle;         /* NULL if idle waits count too */
	const struct lanes *lanes;       /* NULL for waits */
	VEC(struct found) found;
	struct map latest; /* by thread or by request: its latest group */
};

static uint32_t group_of_wait(void *context, uint32_t id, const struct span *span)
{
	struct finder *finder = context;
	const struct trace *trace = finder->explanation->trace;
	const struct thread *thread = &trace->threads.items[id];
	if (span_kind(trace, span)->state == SPAN_RUNNING ||
	    (finder->idle && idle_has_span(finder->idle, id, span)))
		return 0;
	/* The filter lets a moment on the run queue pass if it follows a long sleep. */
	struct interval whole = trace_whole_span(trace, thread, span);
	uint64_t start_ns = whole.start_ns;
	if (whole.end_ns - start_ns < finder->explanation->selection.filter->min_ns)
		return 0;
	uint32_t index = span - thread->spans.items;
	/* Between the tries of one wait there are waits for a CPU, so each kind has its own latest.
	 */
	struct map_entry *latest =
		map_slot(&finder->latest, map_pair(id, span_kind(trace, span)->state));
	if (!latest->value || finder->found.items[latest->value - 1].start_ns != start_ns) {
		vec_push(&finder->found, (struct found){ start_ns, id, index, 0 });
		latest->value = finder->found.count;
	}
	finder->found.items[latest->value - 1].last_span = index;
	return latest->value;
}

/* A request counts as a whole if any of it is between --from and --to. */
static uint32_t group_of_request(void *context, uint32_t lane, const struct span *span)
{
	struct finder *finder = context;
	const struct selection *selection = &finder->explanation->selection;
	uint32_t index = lanes_use(finder->lanes, lane, span).request;
	const struct request *request = &finder->lanes->trace.sockets.requests.items[index];
	if (request->end_ns < selection->from_ns || request->start_ns > selection->to_ns)
		return 0;
	struct map_entry *group = map_slot(&finder->latest, index);
	if (!group->value) {
		vec_push(&finder->found,
			 (struct found){ request->start_ns, request->thread, .request = index });
		group->value = finder->found.count;
	}
	return group->value;
}

static int earliest_first(const void *left, const void *right, void *context)
{
	const struct far_end *a = left, *b = right;
	const struct found *found = ((const struct finder *)context)->found.items;
	return COMPARE(found[a->group - 1].start_ns, found[b->group - 1].start_ns)
		       ?: COMPARE(a->group, b->group) ?: COMPARE(b->ns, a->ns);
}

static int largest_first(const void *left, const void *right)
{
	const struct item_part *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->cause->id, b->cause->id);
}

/* Far ends come with the largest first. */
static void add_end(struct finder *finder, struct item *item, struct far_end end)
{
	const struct trace *trace = finder->explanation->trace;
	uint32_t own_job =
		thread_job_at(trace, &trace->threads.items[item->thread], item->start_ns);
	end.job = end.has_waker ? end.job : own_job;
	end.client_job = end.client_is_waiter ? own_job : end.client_job;
	const struct cause *cause = explanation_cause_of(finder->explanation, &end);
	item->ns += end.ns;
	vec_foreach (part, &item->parts) {
		if (part->cause == cause) {
			part->ns += end.ns;
			return;
		}
	}
	vec_push(&item->parts,
		 (struct item_part){ cause, end.ns, end.client ? end.client_job : end.job,
				     end.client ? end.client_stack : end.stack });
}

static void visit_all(struct finder *finder, const far_end_vec *ends, item_visitor *visit,
		      void *context)
{
	const struct trace *trace = finder->explanation->trace;
	struct item item = { 0 };
	for (size_t i = 0; i < ends->count;) {
		uint32_t group = ends->items[i].group;
		const struct found *found = &finder->found.items[group - 1];
		item.thread = found->thread;
		item.start_ns = found->start_ns;
		item.ns = item.parts.count = 0;
		if (finder->lanes)
			item.request = &trace->sockets.requests.items[found->request];
		else
			item.span =
				&trace->threads.items[item.thread].spans.items[found->last_span];
		for (; i < ends->count && ends->items[i].group == group; i++)
			add_end(finder, &item, ends->items[i]);
		vec_sort(&item.parts, largest_first);
		if (item.ns)
			visit(context, &finder->explanation->causes, &item);
	}
	vec_deinit(&item.parts);
}

void items_visit(const struct trace *trace, const struct explain_options *options,
		 item_visitor *visit, void *context)
{
	struct explanation *whole = explanation_create(trace, options);
	struct lanes *lanes = options->requests ? lanes_create(trace, options->filter) : NULL;
	struct finder finder = { lanes ? explanation_create_part(whole, &lanes->trace) : whole,
				 lanes || options->keep_idle ? NULL : explanation_idle(whole),
				 .lanes = lanes };
	struct filter by_thread = { .threads = options->filter->threads };
	far_end_vec ends = { 0 };
	far_ends_find(&ends, finder.explanation->trace,
		      &(struct far_end_options){
			      lanes ? &by_thread : options->filter, whole->kernel_names,
			      lanes ? group_of_request : group_of_wait, &finder });
	if (ends.count)
		qsort_r(ends.items, ends.count, sizeof(*ends.items), earliest_first, &finder);
	visit_all(&finder, &ends, visit, context);

	vec_deinit(&ends);
	vec_deinit(&finder.found);
	map_deinit(&finder.latest);
	if (lanes)
		explanation_destroy(finder.explanation);
	lanes_destroy(lanes);
	explanation_destroy(whole);
}
