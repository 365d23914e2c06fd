#include "base/alloc.h"
#include "explain/analysis/critical.h"
#include "explain/analysis/explanation.h"
#include "explain/rules/idle.h"

enum {
	OPTION_KEEP_IDLE = 0x1600
};

static const struct argp_option argp_options[] = {
	{ "keep-idle", OPTION_KEEP_IDLE, NULL, 0,
	  "Count threads that only wait for work, which are otherwise set aside", 0 },
	{ 0 },
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the signature. */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	struct explain_options *options = state->input;
	if (key != OPTION_KEEP_IDLE)
		return ARGP_ERR_UNKNOWN;
	options->keep_idle = true;
	return 0;
}

const struct argp explain_argp = { .options = argp_options, .parser = parse_option };

uint32_t explanation_name_in(const struct explanation *explanation, uint32_t thread,
			     const struct span *span)
{
	const struct trace *trace = explanation->trace;
	return (span ? span_kind(trace, span)->name : 0) ?: trace->threads.items[thread].name;
}

static enum ending ending_of_kind(const struct span_kind *kind)
{
	if (kind->state == SPAN_RUNNING)
		return ENDING_RUNNING;
	if (kind->state == SPAN_RUNNABLE)
		return ENDING_RUNNABLE;
	if (kind->state == SPAN_UNTRACED)
		return ENDING_UNTRACED;
	return kind->flags & SPAN_NEVER_WOKEN ? ENDING_NEVER_WOKEN
					      : ending_of_label(chain_ends[kind->end].label);
}

struct activity explanation_activity(struct explanation *explanation, uint32_t name,
				     const struct span_kind *kind)
{
	struct activity activity = { .ending = ending_of_kind(kind),
				     .thread = explanation_name(explanation, name) };
	if (kind->state == SPAN_ASLEEP)
		activity.place = *places_get(&explanation->places, kind->stack);
	return activity;
}

uint32_t explanation_holder(struct explanation *explanation, const struct thread *thread,
			    const struct span *span)
{
	if (span->other == THREAD_IDLE || span->other == THREAD_UNKNOWN)
		return 0;
	const struct span *held = thread_span_at(&explanation->trace->threads.items[span->other],
						 span_end_ns(thread, span) - 1);
	uint32_t name = explanation_name_in(explanation, span->other, held);
	return explanation_intern(explanation, explanation_name(explanation, name));
}

uint32_t explanation_object(struct explanation *explanation, uint32_t object)
{
	return object ? explanation_intern(explanation,
					   explanation->trace->objects.items[object].name)
		      : 0;
}

static void find_kernel_names(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	explanation->kernel_names = xcalloc(trace->names.count, sizeof(bool));
	vec_foreach (thread, &trace->threads)
		explanation->kernel_names[thread->name] |= !!(thread->flags & THREAD_KERNEL);
	vec_foreach (kind, &trace->kinds)
		if (kind->state == SPAN_ASLEEP &&
		    places_get(&explanation->places, kind->stack)->in_kernel_thread)
			explanation->kernel_names[kind->name] = true;
	explanation->kernel_names[0] = false;
}

static bool chooses_waits(const struct filter *filter)
{
	return filter->threads.count || filter->matches.count || filter->states[0] ||
	       filter->has_min || filter->has_max;
}

/* A command that is stuck, or is a server, has no end that a path could lead to. */
static bool goes_nowhere(const struct trace *trace, uint64_t length_ns)
{
	const struct thread *thread = &trace->threads.items[trace->command_thread];
	if (thread->flags & THREAD_EXITED)
		return false;
	struct idle *idle = idle_create(trace);
	uint64_t ns = 0;
	vec_foreach (span, &thread->spans)
		if (span_kind(trace, span)->flags & SPAN_NEVER_WOKEN ||
		    idle_has_span(idle, trace->command_thread, span))
			ns += span_ns(thread, span);
	idle_destroy(idle);
	return ns > length_ns / 2;
}

static bool choose_command(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	uint64_t from_ns, to_ns;
	if (explanation->options.waits || explanation->deadlocks.count ||
	    chooses_waits(explanation->selection.filter) ||
	    !critical_bounds(trace, &from_ns, &to_ns) || goes_nowhere(trace, to_ns - from_ns))
		return false;
	if (from_ns < explanation->from_ns)
		from_ns = explanation->from_ns;
	if (to_ns > explanation->to_ns)
		to_ns = explanation->to_ns;
	if (from_ns >= to_ns)
		return false;
	explanation->from_ns = from_ns;
	explanation->to_ns = to_ns;
	return true;
}

struct explanation *explanation_create(const struct trace *trace,
				       const struct explain_options *options)
{
	struct explanation *explanation = xcalloc(1, sizeof(*explanation));
	explanation->trace = trace;
	explanation->options = *options;
	explanation->places.stacks = explanation->causes.stacks = &trace->stacks;
	selection_init(&explanation->selection, trace, options->filter);
	explanation->from_ns = explanation->selection.from_ns;
	explanation->to_ns = explanation->selection.to_ns;
	find_kernel_names(explanation);
	deadlocks_find(&explanation->deadlocks, trace);

	explanation->of_command = choose_command(explanation);
	if (explanation->of_command)
		explain_command(explanation);
	else
		explain_waits(explanation);
	causes_rank(&explanation->causes);
	return explanation;
}

void explanation_destroy(struct explanation *explanation)
{
	if (!explanation)
		return;
	selection_deinit(&explanation->selection);
	places_deinit(&explanation->places);
	free(explanation->kernel_names);
	causes_deinit(&explanation->causes);
	deadlocks_deinit(&explanation->deadlocks);
	vec_foreach (wait, &explanation->waits)
		wait_deinit(wait);
	vec_deinit(&explanation->waits);
	shares_deinit(&explanation->idle_places);
	shares_deinit(&explanation->running_threads);
	free(explanation);
}
