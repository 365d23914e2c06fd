#include "trace/lent_samples.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/like_stacks.h"

enum {
	LEAST_CLAIM_ONE_IN = 1024 /* of a period, so that every sample claims something */
};

struct claim {
	uint32_t stack;
	double weight;
};

/* The like spans of one thread. */
struct group {
	VEC(struct claim) claims;
	double weight;         /* of all claims */
	uint64_t unsampled_ns; /* of all its spans that have no sample */
	/* How far the dealing has come. */
	size_t claim;
	double passed_weight;
	uint64_t dealt_ns;
};

struct lender {
	struct trace *trace;
	struct like_stacks places;
	struct map numbers; /* from a place to the index of its group, plus 1 */
	VEC(struct group) groups;
	VEC(uint32_t) group_by_span; /* the same for a running span with no sample; else 0 */
};

static uint32_t group_after(struct lender *lender, uint32_t sleep_stack)
{
	struct map_entry *entry =
		map_slot(&lender->numbers, like_stacks_get(&lender->places, sleep_stack));
	if (!entry->value) {
		vec_push(&lender->groups, (struct group){ 0 });
		entry->value = lender->groups.count;
	}
	return entry->value;
}

/* Without a known period, all samples claim the same. */
static void add_claim(const struct trace *trace, struct group *group, uint32_t stack,
		      uint64_t owned_ns)
{
	double period_ns = trace->sample_hz ? (double)NS_PER_S / trace->sample_hz : 0;
	double weight = period_ns ? period_ns / LEAST_CLAIM_ONE_IN : 1;
	if (period_ns > (double)owned_ns)
		weight += period_ns - (double)owned_ns;
	vec_push(&group->claims, (struct claim){ stack, weight });
	group->weight += weight;
}

static void find_groups(struct lender *lender, const struct thread *thread)
{
	const struct sample *sample = thread->samples.items, *end = sample + thread->samples.count;
	uint32_t number = group_after(lender, 0);
	for (size_t i = 0; i < thread->spans.count; i++) {
		const struct span *span = &thread->spans.items[i];
		const struct span_kind *kind = span_kind(lender->trace, span);
		if (kind->state == SPAN_ASLEEP)
			number = group_after(lender, kind->stack);
		struct group *group = &lender->groups.items[number - 1];
		uint64_t from_ns = span->start_ns, end_ns = span_end_ns(thread, span);
		bool is_bare = kind->state == SPAN_RUNNING && (sample == end || sample->span != i);
		lender->group_by_span.items[i] = is_bare ? number : 0;
		group->unsampled_ns += is_bare ? end_ns - from_ns : 0;
		for (; sample < end && sample->span == i; from_ns = sample++->time_ns) {
			bool is_last = sample + 1 == end || sample[1].span != i;
			add_claim(lender->trace, group, sample->stack,
				  (is_last ? end_ns : sample->time_ns) - from_ns);
		}
	}
}

static uint32_t deal(struct group *group, uint64_t ns)
{
	double middle = ((double)group->dealt_ns + (double)ns / 2) * group->weight /
			(double)group->unsampled_ns;
	group->dealt_ns += ns;
	while (group->claim + 1 < group->claims.count &&
	       group->passed_weight + group->claims.items[group->claim].weight <= middle)
		group->passed_weight += group->claims.items[group->claim++].weight;
	return group->claims.items[group->claim].stack;
}

static void lend_in_thread(struct lender *lender, struct thread *thread)
{
	vec_resize(&lender->group_by_span, thread->spans.count);
	find_groups(lender, thread);
	for (size_t i = 0; i < thread->spans.count; i++) {
		struct span *span = &thread->spans.items[i];
		uint32_t number = lender->group_by_span.items[i];
		struct group *group = number ? &lender->groups.items[number - 1] : NULL;
		if (group && group->claims.count && group->unsampled_ns)
			span->other = deal(group, span_end_ns(thread, span) - span->start_ns);
	}
	vec_foreach (group, &lender->groups)
		vec_deinit(&group->claims);
	lender->groups.count = 0;
	map_deinit(&lender->numbers);
}

void lent_samples_apply(struct trace *trace)
{
	struct lender lender = { trace,
				 .places = { &trace->stacks, .likeness = LIKE_IN_USER_FRAMES } };
	vec_foreach (thread, &trace->threads)
		if (thread->samples.count)
			lend_in_thread(&lender, thread);
	like_stacks_deinit(&lender.places);
	vec_deinit(&lender.groups);
	vec_deinit(&lender.group_by_span);
}
