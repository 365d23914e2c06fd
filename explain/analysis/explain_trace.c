#include "explain/analysis/explain_trace.h"

#include <sys/param.h>

#include "explain/analysis/choose_answer.h"
#include "explain/analysis/command_causes.h"
#include "explain/analysis/critical_path.h"
#include "explain/analysis/request_causes.h"
#include "explain/analysis/wait_ranking.h"
#include "explain/analysis/witnesses.h"
#include "trace/waits/sleeps.h"

/* A command that is stuck, or that is a server, has no end that a critical path could lead to. */
static bool goes_nowhere(struct explanation *explanation, uint64_t length_ns)
{
	const struct trace *trace = explanation->trace;
	const struct thread *thread = &trace->threads.items[trace->command_thread];
	if (thread->flags & THREAD_EXITED)
		return false;
	const struct idle *idle = explanation_idle(explanation);
	uint64_t ns = 0;
	vec_foreach (span, &thread->spans)
		if (span_kind(trace, span)->flags & SPAN_NEVER_WOKEN ||
		    idle_has_span(idle, trace->command_thread, span))
			ns += span_ns(thread, span);
	return ns > length_ns / 2;
}

/* If a command's critical path is the thing to explain, narrows the explanation to its life. */
static bool narrow_to_command(struct explanation *explanation)
{
	uint64_t from_ns, to_ns;
	if (explanation->options.waits || explanation->options.requests ||
	    explanation->deadlocks.count || explanation->selection.filter->slower_than_ns ||
	    filter_chooses_waits(explanation->selection.filter) ||
	    !critical_path_bounds(explanation->trace, &from_ns, &to_ns) ||
	    goes_nowhere(explanation, to_ns - from_ns))
		return false;
	from_ns = MAX(from_ns, explanation->from_ns);
	to_ns = MIN(to_ns, explanation->to_ns);
	if (from_ns >= to_ns)
		return false;
	explanation->from_ns = from_ns;
	explanation->to_ns = to_ns;
	return true;
}

/* Whether a target was blocked for most of that time, until the trace or a signal ended it. */
static bool has_stuck_thread(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	vec_foreach (thread, &trace->threads) {
		uint64_t ns = 0;
		vec_foreach (span, &thread->spans) {
			const struct span_kind *kind = span_kind(trace, span);
			if (!(kind->flags & SPAN_STUCK) || !(kind->flags & SPAN_TARGET))
				continue;
			enum wait_class class = sleep_class(trace, &explanation->sites, span);
			if (class != WAIT_NAP &&
			    (class == WAIT_LOCK || kind->end != CHAIN_END_TIMER) &&
			    !idle_has_span(explanation_idle(explanation), thread_id(trace, thread),
					   span))
				ns += span_ns(thread, span);
		}
		if (ns > explanation_length_ns(explanation) / 2)
			return true;
	}
	return false;
}

/*
 * The end of a command that hung was waiting only for whatever gave up on it. So the path says
 * nothing if it ends in a wait that never ended, or in a timer while some thread was stuck.
 */
static bool has_hung(struct explanation *explanation)
{
	const struct cause *cause = explanation->causes.ranked.items[0];
	if (cause->is_stuck)
		return cause->ns > explanation->causes.total_ns / 2;
	return cause->end == CHAIN_END_TIMER && has_stuck_thread(explanation);
}

static struct explanation *find_causes(const struct trace *trace,
				       const struct explain_options *options,
				       bool may_follow_command)
{
	struct explanation *explanation = explanation_create(trace, options);
	deadlocks_find(&explanation->deadlocks, trace);
	explanation->of_command = may_follow_command && narrow_to_command(explanation);
	if (explanation->of_command)
		command_causes_find(explanation);
	else
		wait_ranking_find(explanation);
	causes_rank(&explanation->causes);
	return explanation;
}

struct explanation *explain_trace(const struct trace *trace, const struct explain_options *options)
{
	struct explanation *explanation = find_causes(trace, options, true);
	if (explanation->of_command && has_hung(explanation)) {
		explanation_destroy(explanation);
		explanation = find_causes(trace, options, false);
	}
	witnesses_name_causes(explanation);
	explanation->answer = answer_choose(explanation);
	request_causes_find(explanation);
	if (!filter_chooses_waits(explanation->selection.filter))
		explanation->full_pool = full_pool_find(
			trace, (struct interval){ explanation->from_ns, explanation->to_ns });
	return explanation;
}
