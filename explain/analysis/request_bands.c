#include "explain/analysis/request_bands.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

#define NOTABLE_OPEN_NS (100 * NS_PER_MS)

enum {
	SLOW_TIMES_MEDIAN = 3
};

typedef VEC(const struct request *) request_list;

struct sorter {
	const struct trace *trace;
	const struct lanes *lanes;
	uint16_t *bands; /* by request */
	bool has_only_slow_ones;
};

static size_t index_of(const struct sorter *sorter, const struct request *request)
{
	return request - sorter->trace->sockets.requests.items;
}

static void add_to_band(struct sorter *sorter, struct service_findings *found, enum band_kind kind,
			const struct request *request)
{
	struct band *band = &found->bands[kind];
	sorter->bands[index_of(sorter, request)] |= 1 << kind;
	band->start_ns = band->count++ ? MIN(band->start_ns, request->start_ns) : request->start_ns;
	band->ns += request->ns;
	if (!band->longest || request->ns > band->longest->ns)
		band->longest = request;
}

/* The thread at which a request's chain ends at one moment. */
static uint32_t root_at(const struct sorter *sorter, const struct request *request,
			uint64_t time_ns)
{
	const struct trace *trace = &sorter->lanes->trace;
	uint32_t id = sorter->lanes->by_request[index_of(sorter, request)];
	for (const struct span *span; (span = thread_span_at(&trace->threads.items[id], time_ns)) &&
				      span_has_waker(trace, span);)
		id = span->other;
	return id;
}

/* A stall of an event loop is most often the work for the connection that it last read. */
static uint32_t find_served_socket(const struct sorter *sorter, const struct request *longest)
{
	const struct sockets *sockets = &sorter->trace->sockets;
	uint64_t middle_ns = longest->start_ns + (longest->end_ns - longest->start_ns) / 2;
	uint32_t root = root_at(sorter, longest, middle_ns);
	size_t count = vec_count_while(action, &sockets->actions, action->time_ns < middle_ns);
	while (count--) {
		const struct socket_action *action = &sockets->actions.items[count];
		if (action->thread == root && sockets->by_id.items[action->socket].service)
			return action->flags & ACTION_IS_SEND ? 0 : action->socket;
	}
	return 0;
}

static bool is_held_with(const struct sorter *sorter, const struct request *request,
			 const struct request *longest)
{
	uint64_t from_ns = MAX(request->start_ns, longest->start_ns),
		 to_ns = MIN(request->end_ns, longest->end_ns);
	if (from_ns >= to_ns || to_ns - from_ns < request->ns / 2)
		return false;
	const struct thread *threads = sorter->lanes->trace.threads.items;
	uint64_t middle_ns = from_ns + (to_ns - from_ns) / 2;
	const struct thread *one = &threads[root_at(sorter, request, middle_ns)],
			    *other = &threads[root_at(sorter, longest, middle_ns)];
	return one->tid == other->tid && one->pid == other->pid;
}

static void find_stalls(struct sorter *sorter, struct service_findings *found,
			const request_list *by_length)
{
	enum band_kind kind = BAND_STALLS;
	uint64_t usual_ns = sorter->has_only_slow_ones ? 0 : found->p50_ns;
	for (size_t i = by_length->count; i-- && kind < BAND_COUNT;) {
		const struct request *longest = by_length->items[i];
		if (sorter->bands[index_of(sorter, longest)] >> BAND_STALLS)
			continue;
		add_to_band(sorter, found, kind, longest);
		for (size_t j = i; j-- && by_length->items[j]->ns / SLOW_TIMES_MEDIAN >= usual_ns;)
			if (!(sorter->bands[index_of(sorter, by_length->items[j])] >>
			      BAND_STALLS) &&
			    is_held_with(sorter, by_length->items[j], longest))
				add_to_band(sorter, found, kind, by_length->items[j]);
		if (found->bands[kind].count > 1)
			found->bands[kind].served_socket = find_served_socket(sorter, longest);
		kind++;
	}
}

static int shortest_first(const void *left, const void *right)
{
	const struct request *a = *(const struct request *const *)left,
			     *b = *(const struct request *const *)right;
	return COMPARE(a->ns, b->ns) ?: COMPARE(b, a);
}

static uint64_t percentile(const request_list *by_length, size_t percent)
{
	return by_length->items[(by_length->count * percent + 99) / 100 - 1]->ns;
}

static void sort_answered(struct sorter *sorter, struct service_findings *found,
			  request_list *answered)
{
	vec_sort(answered, shortest_first);
	size_t count = answered->count;
	found->p50_ns = percentile(answered, 50);
	found->p99_ns = percentile(answered, 99);
	uint64_t slow_ns = MAX(SLOW_TIMES_MEDIAN * found->p50_ns, percentile(answered, 90));
	for (size_t i = 0; i < count; i++) {
		const struct request *request = answered->items[i];
		add_to_band(sorter, found, BAND_ALL, request);
		found->client_ns += request->end_ns - request->start_ns - request->ns;
		if (request->ns >= slow_ns) {
			add_to_band(sorter, found, BAND_SLOW, request);
			found->slow_ns = found->slow_ns ?: request->ns;
		} else if (i >= count / 4 && i < count - count / 4) {
			add_to_band(sorter, found, BAND_TYPICAL, request);
		}
	}
	find_stalls(sorter, found, answered);
}

static void sort_service(struct sorter *sorter, struct service_findings *found, request_list *all)
{
	request_list answered = { 0 };
	vec_foreach (request, all)
		if (!(*request)->is_open)
			vec_push(&answered, *request);
	if (answered.count)
		sort_answered(sorter, found, &answered);
	found->open_count = all->count - answered.count;
	vec_deinit(&answered);
	vec_foreach (request, all)
		if ((*request)->is_open &&
		    (*request)->ns >= MAX(NOTABLE_OPEN_NS, 2 * found->p99_ns))
			add_to_band(sorter, found, BAND_OPEN, *request);

	const struct trace *trace = sorter->trace;
	const struct request *longest =
		found->bands[BAND_ALL].longest ?: found->bands[BAND_OPEN].longest;
	if (longest)
		found->program =
			trace->processes.jobs
				.items[thread_job_at(trace, &trace->threads.items[longest->thread],
						     longest->end_ns)]
				.program;
}

uint16_t *request_bands_find(struct request_findings *findings, const struct selection *selection)
{
	const struct sockets *sockets = &selection->trace->sockets;
	struct sorter sorter = { selection->trace, findings->lanes,
				 xcalloc(sockets->requests.count + 1, sizeof(uint16_t)),
				 selection->filter && selection->filter->slower_than_ns };
	AUTO_FREE request_list *lists = xcalloc(sockets->services.count + 1, sizeof(*lists));
	vec_foreach (request, &sockets->requests)
		if (findings->lanes->by_request[index_of(&sorter, request)] &&
		    request->end_ns >= selection->from_ns && request->start_ns <= selection->to_ns)
			vec_push(&lists[sockets->by_id.items[request->socket].service], request);
	vec_resize(&findings->services, sockets->services.count);
	for (size_t id = 0; id < sockets->services.count; id++) {
		findings->services.items[id].service = &sockets->services.items[id];
		sort_service(&sorter, &findings->services.items[id], &lists[id]);
		vec_deinit(&lists[id]);
	}
	return sorter.bands;
}
