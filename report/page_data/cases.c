#include "report/page_data/cases.h"

#include "base/alloc.h"

enum {
	/* The longest request of each of these parts of the trace is a case, if it is a slow one.
	 */
	PARTS = 20
};

_Static_assert(MOST_CASE_SERVICES *BAND_COUNT + PARTS + MOST_LONGEST_WAITS <= MOST_CASES, "cases");

static bool is_in_band(const struct explanation *explanation, const struct service_findings *found,
		       enum band_kind kind, uint32_t request)
{
	const struct sockets *sockets = &explanation->trace->sockets;
	uint32_t service = sockets->by_id.items[sockets->requests.items[request].socket].service;
	return explanation->requests.bands[request] & 1 << kind &&
	       &sockets->services.items[service] == found->service;
}

static const struct request *median_of(const struct explanation *explanation,
				       const struct service_findings *found)
{
	const struct sockets *sockets = &explanation->trace->sockets;
	for (uint32_t i = 0; i < sockets->requests.count; i++)
		if (sockets->requests.items[i].ns == found->p50_ns &&
		    is_in_band(explanation, found, BAND_ALL, i))
			return &sockets->requests.items[i];
	return NULL;
}

static void add_bands(struct cases *cases, const struct service_findings *found)
{
	for (enum band_kind kind = 0; kind < BAND_COUNT; kind++) {
		const struct band *band = &found->bands[kind];
		if (!band->explanation)
			continue;
		const struct request *shown =
			kind <= BAND_TYPICAL ? median_of(cases->explanation, found) : NULL;
		vec_push(&cases->all,
			 (struct page_case){ found, shown ?: band->longest, .band = band });
	}
}

static bool is_shown(const struct cases *cases, const struct request *request)
{
	vec_foreach (known, &cases->all)
		if (known->request == request)
			return true;
	return false;
}

static void add_slow_requests(struct cases *cases, const struct service_findings *found)
{
	const struct explanation *explanation = cases->explanation;
	const struct trace *trace = explanation->trace;
	const struct request *longest[PARTS] = { 0 };
	uint64_t part_ns = (trace->end_ns - trace->start_ns) / PARTS + 1;
	for (uint32_t i = 0; i < trace->sockets.requests.count; i++) {
		const struct request *request = &trace->sockets.requests.items[i];
		const struct request **known =
			&longest[(request->start_ns - trace->start_ns) / part_ns];
		if (is_in_band(explanation, found, BAND_SLOW, i) &&
		    (!*known || request->ns > (*known)->ns))
			*known = request;
	}
	for (size_t part = 0; part < PARTS; part++)
		if (longest[part] && !is_shown(cases, longest[part]))
			vec_push(&cases->all,
				 (struct page_case){ found, .request = longest[part] });
}

void cases_init(struct cases *cases, const struct explanation *explanation)
{
	*cases = (struct cases){ .explanation = explanation };
	const struct request_findings *requests = &explanation->requests;
	for (size_t i = 0; i < requests->services.count && i < MOST_CASE_SERVICES; i++)
		add_bands(cases, &requests->services.items[i]);
	if (cases->all.count)
		add_slow_requests(cases, requests->services.items);
	for (size_t i = 0; i < MOST_LONGEST_WAITS && explanation->longest_waits[i].ns; i++)
		vec_push(&cases->all, (struct page_case){ .wait = &explanation->longest_waits[i] });
}

void cases_deinit(struct cases *cases)
{
	vec_foreach (each, &cases->all)
		map_deinit(&each->named_causes);
	vec_deinit(&cases->all);
}

uint64_t cases_of_request(const struct cases *cases, uint32_t request)
{
	const struct explanation *explanation = cases->explanation;
	uint64_t found = 0;
	vec_foreach (each, &cases->all)
		if (each->band
			    ? is_in_band(explanation, each->service,
					 each->band - each->service->bands, request)
			    : each->request == &explanation->trace->sockets.requests.items[request])
			found |= UINT64_C(1) << (each - cases->all.items);
	return found;
}

uint64_t cases_of_span(const struct cases *cases, uint32_t thread, const struct span *span)
{
	const struct thread *timeline = &cases->explanation->trace->threads.items[thread];
	uint64_t found = 0;
	for (size_t i = cases->all.count; i-- && cases->all.items[i].wait;) {
		const struct longest_wait *wait = cases->all.items[i].wait;
		if (wait->thread == thread && span_end_ns(timeline, span) > wait->start_ns &&
		    span->start_ns < wait->start_ns + wait->ns)
			found |= UINT64_C(1) << i;
	}
	return found;
}
