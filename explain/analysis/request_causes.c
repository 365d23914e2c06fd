#include "explain/analysis/request_causes.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/analysis/choose_answer.h"
#include "explain/analysis/request_bands.h"
#include "explain/analysis/witnesses.h"

/* A request that takes less than this is no cause for complaint. */
#define NOTABLE_REQUEST_NS (5 * NS_PER_MS)
#define NOTABLE_STALL_NS (50 * NS_PER_MS)

enum {
	WITNESSES_PER_BAND = 512,
	STALL_TIMES_MEDIAN = 10,
	MOST_COMPARED = 16, /* causes of a band, in the search for its largest excess */
};

/* What the sweep tells the far ends of lanes apart by. */
struct group {
	uint32_t service, bands, phase, job;
};

struct finder {
	struct explanation *explanation;
	struct request_findings *findings;
	const struct sockets *sockets;
	struct interner groups;
};

static struct band *band_of(const struct finder *finder, uint32_t service, int kind)
{
	return &finder->findings->services.items[service].bands[kind];
}

static uint32_t group_of(void *context, uint32_t lane, const struct span *span)
{
	struct finder *finder = context;
	const struct trace *trace = &finder->findings->lanes->trace;
	struct lane_use use = lanes_use(finder->findings->lanes, lane, span);
	struct group group = { finder->sockets->by_id
				       .items[finder->sockets->requests.items[use.request].socket]
				       .service,
			       finder->findings->bands[use.request], use.phase,
			       thread_job_at(trace, &trace->threads.items[lane], span->start_ns) };
	return group.bands ? intern(&finder->groups, &group, sizeof(group)) : 0;
}

static void add_far_end(struct finder *finder, struct band *band, const struct far_end *end,
			enum request_phase phase)
{
	if (!band->explanation)
		band->explanation = explanation_create_part(finder->explanation,
							    &finder->findings->lanes->trace);
	struct cause *cause = explanation_add_end(band->explanation, end);
	if (end->end == CHAIN_END_RUNNABLE && end->holder)
		shares_add(&cause->cpu_holders, explanation_actor(band->explanation, end->holder),
			   end->ns);
	band->phase_ns[phase] += end->ns;
	if (phase != PHASE_WORK)
		map_slot(&band->queued_ns, cause->id)->value += end->ns;
}

static void divide_time(struct finder *finder)
{
	far_end_vec ends = { 0 };
	far_ends_find(&ends, &finder->findings->lanes->trace,
		      &(struct far_end_options){ .kernel_names = finder->explanation->kernel_names,
						 .group_of = group_of,
						 .context = finder });
	vec_foreach (end, &ends) {
		struct group group;
		memcpy(&group, interned_data(&finder->groups, end->group), sizeof(group));
		end->job = end->has_waker ? end->job : group.job;
		end->client_job = end->client_is_waiter ? group.job : end->client_job;
		for (int kind = 0; kind < BAND_COUNT; kind++)
			if (group.bands & 1 << kind)
				add_far_end(finder, band_of(finder, group.service, kind), end,
					    group.phase);
	}
	vec_deinit(&ends);
}

/* `passed_ns` is how much of the band's time comes before this request. */
static void take_witnesses(struct finder *finder, uint32_t index, struct band *band,
			   uint64_t *passed_ns)
{
	const struct request *request = &finder->sockets->requests.items[index];
	const struct lanes *lanes = finder->findings->lanes;
	uint32_t lane = lanes->by_request[index];
	uint64_t spacing_ns = band->ns / WITNESSES_PER_BAND + 1;
	uint64_t ahead_ns = spacing_ns - 1 - (*passed_ns + spacing_ns / 2) % spacing_ns;
	*passed_ns += request->ns;
	for (uint32_t i = 0; ahead_ns < request->ns && i < request->leg_count; i++) {
		const struct leg *leg = &finder->sockets->legs.items[request->first_leg + i];
		for (; ahead_ns < leg->end_ns - leg->start_ns; ahead_ns += spacing_ns) {
			uint64_t time_ns = leg->start_ns + ahead_ns;
			witnesses_follow(
				band->explanation, 1,
				(struct appearance){
					lane,
					thread_span_at(&lanes->trace.threads.items[lane], time_ns),
					time_ns, spacing_ns });
		}
		ahead_ns -= leg->end_ns - leg->start_ns;
	}
}

static void take_all_witnesses(struct finder *finder)
{
	AUTO_FREE uint64_t *passed_ns =
		xcalloc(finder->sockets->services.count * BAND_COUNT, sizeof(*passed_ns));
	for (uint32_t i = 0; i < finder->sockets->requests.count; i++) {
		size_t service =
			finder->sockets->by_id.items[finder->sockets->requests.items[i].socket]
				.service;
		for (int kind = 0; finder->findings->bands[i] >> kind; kind++)
			if (finder->findings->bands[i] & 1 << kind &&
			    band_of(finder, service, kind)->explanation)
				take_witnesses(finder, i, band_of(finder, service, kind),
					       &passed_ns[service * BAND_COUNT + kind]);
	}
}

int64_t request_causes_excess_ns(const struct band *band, const struct cause *cause,
				 const struct band *other)
{
	uint64_t others_ns = 0;
	for (size_t i = 0; other->explanation && i < other->explanation->causes.ranked.count; i++) {
		const struct cause *like = other->explanation->causes.ranked.items[i];
		others_ns += causes_are_alike(cause, like) ? like->ns : 0;
	}
	return (int64_t)band_mean_ns(band, cause->ns) - (int64_t)band_mean_ns(other, others_ns);
}

/* Requests that are not typical are told by what they spent beyond those that are. */
static void tell_band(struct band *band, const struct band *typical)
{
	const struct causes *causes = &band->explanation->causes;
	const struct cause *best = causes->ranked.items[0];
	for (size_t i = 1; typical && i < MIN(causes->ranked.count, MOST_COMPARED); i++)
		if (request_causes_excess_ns(band, causes->ranked.items[i], typical) >
		    request_causes_excess_ns(band, best, typical))
			best = causes->ranked.items[i];
	band->explanation->answer = answer_of_cause(band->explanation, best);
}

static void finish_service(struct service_findings *found)
{
	for (int kind = 0; kind < BAND_COUNT; kind++) {
		struct band *band = &found->bands[kind];
		if (!band->explanation)
			continue;
		causes_rank(&band->explanation->causes);
		witnesses_name_causes(band->explanation);
		bool is_unusual =
			kind > BAND_TYPICAL && band_mean_ns(band, band->ns) / 2 > found->p50_ns;
		tell_band(band, is_unusual ? &found->bands[BAND_TYPICAL] : NULL);
	}
}

static uint64_t time_of(const struct service_findings *found)
{
	return found->bands[BAND_ALL].ns + found->bands[BAND_OPEN].ns;
}

static int most_time_first(const void *left, const void *right)
{
	const struct service_findings *a = left, *b = right;
	return COMPARE(time_of(b), time_of(a)) ?: COMPARE(a->service, b->service);
}

static void rank_services(struct request_findings *findings)
{
	size_t kept = 0;
	vec_foreach (found, &findings->services)
		if (found->bands[BAND_ALL].count || found->open_count ||
		    found->service->long_polls || found->service->streams)
			findings->services.items[kept++] = *found;
	findings->services.count = kept;
	vec_sort(&findings->services, most_time_first);
}

static const struct cause *told_cause(const struct band *band)
{
	return band->explanation->answer.parts[0].cause;
}

/* Returns NULL if what the threads waited for says more than the requests do. */
static const struct band *choose_band(const struct explanation *explanation,
				      const struct service_findings *found)
{
	const struct band *all = &found->bands[BAND_ALL], *slow = &found->bands[BAND_SLOW],
			  *worst = &found->bands[BAND_STALLS], *open = &found->bands[BAND_OPEN];
	enum answer_kind kind = explanation->answer.kind;
	uint64_t longest_ns = band_longest_ns(all);
	if (kind == ANSWER_DEADLOCK || kind == ANSWER_STUCK)
		return NULL;
	if (band_longest_ns(open) > longest_ns)
		return open;
	bool has_stall =
		longest_ns >= NOTABLE_STALL_NS && longest_ns / STALL_TIMES_MEDIAN >= found->p50_ns;
	bool is_quiet = kind == ANSWER_QUIET || kind == ANSWER_ALL_IDLE || kind == ANSWER_NO_WAITS;
	bool matters = explanation->options.requests ||
		       explanation->selection.filter->slower_than_ns ||
		       found->p50_ns >= NOTABLE_REQUEST_NS ||
		       (!is_quiet && all->ns >= explanation->causes.total_ns / 10);
	bool slow_matter = slow->ns > all->ns / 3 && longest_ns >= NOTABLE_REQUEST_NS;
	if (slow->count && (has_stall || (matters && slow_matter)))
		return !slow_matter || causes_are_alike(told_cause(slow), told_cause(worst)) ||
				       worst->ns > slow->ns / 10
			       ? worst
			       : slow;
	return matters && found->bands[BAND_TYPICAL].explanation ? &found->bands[BAND_TYPICAL]
								 : NULL;
}

void request_causes_find(struct explanation *explanation)
{
	struct request_findings *findings = &explanation->requests;
	const struct filter *filter = explanation->selection.filter;
	if (explanation->trace->sockets.services.count <= 1 || filter_chooses_waits(filter))
		return;
	findings->lanes = lanes_create(explanation->trace, filter);
	findings->bands = request_bands_find(findings, &explanation->selection);
	struct finder finder = { explanation, findings, .sockets = &explanation->trace->sockets };
	divide_time(&finder);
	take_all_witnesses(&finder);
	vec_foreach (found, &findings->services)
		finish_service(found);
	rank_services(findings);
	interner_deinit(&finder.groups);
	if (!findings->services.count || explanation->of_command || explanation->options.waits)
		return;
	findings->leader = findings->services.items;
	findings->told = choose_band(explanation, findings->leader);
}
