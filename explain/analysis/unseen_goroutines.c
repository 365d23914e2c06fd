#include "explain/analysis/unseen_goroutines.h"

#include "trace/go_stacks.h"
#include "trace/waits/sleeps.h"

struct search {
	const struct trace *trace;
	struct go_stacks stacks;
	struct map seen_pids; /* of the processes whose goroutines the trace has */
	appearance_vec found;
};

static bool is_in_scheduler(struct search *search, const struct thread *thread,
			    const struct span *span)
{
	return span && span_is_sleep(search->trace, span) &&
	       go_stacks_has(&search->stacks, span_kind(search->trace, span)->stack,
			     GO_SCHEDULES) &&
	       !map_find(&search->seen_pids, thread->pid);
}

static void add(struct search *search, uint32_t id, uint64_t time_ns, uint64_t ns)
{
	vec_push(&search->found, (struct appearance){ id, NULL, time_ns, ns });
}

static bool search_witnesses(struct search *search, const struct explanation *explanation,
			     const struct cause *cause)
{
	size_t count = 0;
	vec_foreach (witness, &explanation->witnesses) {
		count += witness->cause == cause;
		for (uint32_t i = 0; witness->cause == cause && i <= witness->hop_count; i++) {
			const struct appearance *hop =
				i < witness->hop_count ? &witness->hops[i] : &witness->subject;
			if (!is_in_scheduler(search, &search->trace->threads.items[hop->thread],
					     hop->span))
				continue;
			add(search, hop->thread, hop->time_ns, 1);
			break;
		}
	}
	return search->found.count > count / 2;
}

/* Returns whether Go's scheduler has a good part of the targets' sleep. */
static bool search_targets(struct search *search)
{
	uint64_t asleep_ns = 0, found_ns = 0;
	search->found.count = 0;
	vec_foreach (thread, &search->trace->threads) {
		uint64_t ns = 0;
		vec_foreach (span, &thread->spans) {
			if (!span_is_sleep(search->trace, span) ||
			    !(span_kind(search->trace, span)->flags & SPAN_TARGET))
				continue;
			asleep_ns += span_ns(thread, span);
			ns += is_in_scheduler(search, thread, span) ? span_ns(thread, span) : 0;
		}
		if (ns)
			add(search, thread_id(search->trace, thread), thread->end_ns, ns);
		found_ns += ns;
	}
	return found_ns > asleep_ns / 4;
}

void unseen_goroutines_find(struct answer *answer, const struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	struct search search = { trace, .stacks.stacks = &trace->stacks };
	if (!go_stacks_has_any(&search.stacks, GO_SCHEDULES)) {
		go_stacks_deinit(&search.stacks);
		return;
	}
	vec_foreach (thread, &trace->threads)
		if (thread->flags & THREAD_GOROUTINE)
			map_slot(&search.seen_pids, thread->pid);
	bool is_blamed = answer->part_count && answer->kind != ANSWER_STUCK &&
			 search_witnesses(&search, explanation, answer->parts[0].cause);
	if (is_blamed || (!explanation->whole && search_targets(&search))) {
		answer->go_program = party_find(trace, &search.found);
		answer->go_program.tid = 0;
		if (is_blamed || answer->kind == ANSWER_QUIET || answer->kind == ANSWER_ALL_IDLE)
			answer->is_inside_go = true;
	}
	go_stacks_deinit(&search.stacks);
	map_deinit(&search.seen_pids);
	vec_deinit(&search.found);
}
