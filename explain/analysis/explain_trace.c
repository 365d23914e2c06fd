#include "explain/analysis/explain_trace.h"

#include <sys/param.h>

#include "explain/analysis/command_causes.h"
#include "explain/analysis/critical_path.h"
#include "explain/analysis/wait_ranking.h"
#include "explain/rules/sleeps.h"

static bool chooses_waits(const struct filter *filter)
{
	return filter->threads.count || filter->matches.count || filter->states[0] ||
	       filter->has_min || filter->has_max;
}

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
		if (span_kind(trace, span)->end == CHAIN_END_NEVER_WOKEN ||
		    idle_has_span(idle, trace->command_thread, span))
			ns += span_ns(thread, span);
	return ns > length_ns / 2;
}

/* If a command's critical path is the thing to explain, narrows the explanation to its life. */
static bool narrow_to_command(struct explanation *explanation)
{
	uint64_t from_ns, to_ns;
	if (explanation->options.waits || explanation->deadlocks.count ||
	    chooses_waits(explanation->selection.filter) ||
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

struct explanation *explain_trace(const struct trace *trace, const struct explain_options *options)
{
	struct explanation *explanation = explanation_create(trace, options);
	deadlocks_find(&explanation->deadlocks, trace);
	explanation->of_command = narrow_to_command(explanation);
	if (explanation->of_command)
		command_causes_find(explanation);
	else
		wait_ranking_find(explanation);
	causes_rank(&explanation->causes);
	return explanation;
}
