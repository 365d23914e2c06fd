#include "explain/analysis/longest_waits.h"

#include "base/alloc.h"
#include "explain/analysis/witnesses.h"

enum {
	MOMENTS = 15 /* at which the chain of a wait is looked at */
};

void longest_waits_consider(struct explanation *explanation, uint32_t wait, const stay_vec *stays)
{
	struct longest_wait *longest = explanation->longest_waits;
	vec_foreach (stay, stays) {
		struct longest_wait found = { stay->start_ns, stay->end_ns - stay->start_ns,
					      stay->thread, wait, NULL };
		for (size_t i = MOST_LONGEST_WAITS; i && longest[i - 1].ns < found.ns; i--) {
			if (i < MOST_LONGEST_WAITS)
				longest[i] = longest[i - 1];
			longest[i - 1] = found;
		}
	}
}

void longest_waits_finish(struct explanation *explanation)
{
	for (size_t i = 0; i < MOST_LONGEST_WAITS && explanation->longest_waits[i].ns; i++) {
		struct longest_wait *found = &explanation->longest_waits[i];
		const struct thread *thread = &explanation->trace->threads.items[found->thread];
		CLEANUP(shares_deinit) struct shares causes = { 0 };
		for (uint64_t moment = 0; moment < MOMENTS; moment++) {
			uint64_t time_ns =
				found->start_ns + found->ns / MOMENTS / 2 * (2 * moment + 1);
			struct appearance first = { found->thread, thread_span_at(thread, time_ns),
						    time_ns, 0 };
			const struct cause *cause = witnesses_cause_at(explanation, first);
			if (cause->ns)
				shares_add(&causes, cause->id, 1);
		}
		shares_rank(&causes);
		if (causes.portions.count)
			found->cause = explanation->causes.by_id.items[shares_top(&causes).id];
	}
}
