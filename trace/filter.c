#include "trace/filter.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define STATE_LETTERS "RSDITtP"

enum {
	OPTION_THREAD = 0x1000,
	OPTION_MATCH,
	OPTION_STATE,
	OPTION_MIN,
	OPTION_MAX,
	OPTION_FROM,
	OPTION_TO,
	OPTION_SLOWER_THAN,
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0,
	  "Which waits count (repeats of a filter are ORed, different ones ANDed):", 0 },
	{ "thread", OPTION_THREAD, "NAME|ID", 0, "Those of a thread, by its whole name or id", 0 },
	{ "match", OPTION_MATCH, "TEXT", 0, "Those with TEXT in a frame of the waiting stack", 0 },
	{ "state", OPTION_STATE, "LETTERS", 0,
	  "Those begun in these ps states: S, D, R, I, T, t, P", 0 },
	{ "min", OPTION_MIN, "TIME", 0, "Those at least this long, as 10ms", 0 },
	{ "max", OPTION_MAX, "TIME", 0, "Those at most this long", 0 },
	{ "from", OPTION_FROM, "SECONDS", 0, "Only time from this far into the trace", 0 },
	{ "to", OPTION_TO, "SECONDS", 0, "Only time up to this far into the trace", 0 },
	{ "slower-than", OPTION_SLOWER_THAN, "TIME", 0,
	  "Only time inside requests that took this long", 0 },
	{ "user-stacks-only", 'U', NULL, 0, "Keep only user frames", 0 },
	{ "kernel-stacks-only", 'K', NULL, 0, "Keep only kernel frames", 0 },
	{ 0 },
};

static void add_states(struct argp_state *state, struct filter *filter, const char *letters)
{
	if (letters[strspn(letters, STATE_LETTERS ",")] || !strpbrk(letters, STATE_LETTERS))
		argp_error(state, "--state takes letters from " STATE_LETTERS ", not '%s'",
			   letters);
	for (const char *letter = STATE_LETTERS; *letter; letter++)
		if (strchr(letters, *letter) && !strchr(filter->states, *letter))
			filter->states[strlen(filter->states)] = *letter;
}

static uint64_t parse_length(struct argp_state *state, const char *option, const char *text)
{
	uint64_t ns = 0;
	if (!text_to_duration(text, NS_PER_S, &ns) || (ns && !strpbrk(text, "sm")))
		argp_error(state, "%s takes a time with its unit, as 10ms or 250us, not '%s'",
			   option, text);
	return ns;
}

static uint64_t parse_moment(struct argp_state *state, const char *option, const char *text)
{
	uint64_t ns = 0;
	if (!text_to_duration(text, NS_PER_S, &ns))
		argp_error(state, "%s takes seconds since the trace began, as 1.5, not '%s'",
			   option, text);
	return ns;
}

/* Repeats are ORed, so the widest bound holds. */
static void widen(uint64_t *bound, bool *has_bound, uint64_t value, bool upwards)
{
	if (!*has_bound || (value > *bound) == upwards)
		*bound = value;
	*has_bound = true;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct filter *filter = state->input;
	enum filter_frames frames = key == 'U' ? FILTER_USER_FRAMES : FILTER_KERNEL_FRAMES;
	switch (key) {
	case OPTION_THREAD:
		vec_push(&filter->threads, argument);
		break;
	case OPTION_MATCH:
		vec_push(&filter->matches, argument);
		break;
	case OPTION_STATE:
		add_states(state, filter, argument);
		break;
	case OPTION_MIN:
		widen(&filter->min_ns, &filter->has_min, parse_length(state, "--min", argument),
		      false);
		break;
	case OPTION_MAX:
		widen(&filter->max_ns, &filter->has_max, parse_length(state, "--max", argument),
		      true);
		break;
	case OPTION_FROM:
		widen(&filter->from_ns, &filter->has_from, parse_moment(state, "--from", argument),
		      false);
		break;
	case OPTION_TO:
		widen(&filter->to_ns, &filter->has_to, parse_moment(state, "--to", argument), true);
		break;
	case OPTION_SLOWER_THAN:
		widen(&filter->slower_than_ns, &(bool){ filter->slower_than_ns },
		      parse_length(state, "--slower-than", argument) ?: 1, false);
		break;
	case 'U':
	case 'K':
		if (filter->frames != FILTER_ALL_FRAMES && filter->frames != frames)
			argp_error(state, "-U and -K together would keep no frames");
		filter->frames = frames;
		break;
	case ARGP_KEY_END:
		if (filter->has_max && filter->min_ns > filter->max_ns)
			argp_error(state, "--min is more than --max");
		if (filter->has_to && filter->from_ns >= filter->to_ns)
			argp_error(state, "--to must be later than --from");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filter_argp = { .options = options, .parser = parse_option };

void filter_deinit(struct filter *filter)
{
	vec_deinit(&filter->threads);
	vec_deinit(&filter->matches);
}

bool filter_chooses_waits(const struct filter *filter)
{
	return filter->threads.count || filter->matches.count || filter->states[0] ||
	       filter->has_min || filter->has_max;
}

bool filter_is_set(const struct filter *filter)
{
	return filter->threads.count || filter->matches.count || filter->states[0] ||
	       filter->min_ns || filter->has_max || filter->from_ns || filter->has_to ||
	       filter->slower_than_ns;
}

/* A runtime may have given a thread's whole name, of which the kernel keeps only this much. */
static bool is_name(const char *wanted, const char *name)
{
	enum {
		KERNELS_LENGTH = 15
	};
	return strlen(wanted) == KERNELS_LENGTH ? text_starts_with(name, wanted)
						: strcmp(wanted, name) == 0;
}

static void select_threads(struct selection *selection)
{
	const struct trace *trace = selection->trace;
	selection->names = xcalloc(trace->names.count, sizeof(bool));
	selection->threads = xcalloc(trace->threads.count, sizeof(bool));
	vec_foreach (wanted, &selection->filter->threads) {
		vec_foreach (name, &trace->names)
			if (is_name(*wanted, name->raw) || is_name(*wanted, name->text) ||
			    strcmp(*wanted, name->merged) == 0)
				selection->names[name - trace->names.items] = true;
		uint64_t tid;
		if (!text_to_u64(*wanted, &tid) || !tid)
			continue;
		vec_foreach (thread, &trace->threads)
			if (thread->tid == tid || thread->first_tid == tid)
				selection->threads[thread - trace->threads.items] = true;
	}
}

static void select_stacks(struct selection *selection)
{
	const struct stacks *stacks = &selection->trace->stacks;
	AUTO_FREE bool *frames = xcalloc(stacks_frame_count(stacks), sizeof(bool));
	for (uint32_t id = 1; id < stacks_frame_count(stacks); id++) {
		struct frame frame = stacks_frame(stacks, id);
		vec_foreach (match, &selection->filter->matches)
			frames[id] |= strstr(frame.text, *match) || strstr(frame.source, *match);
	}
	selection->stacks = xcalloc(stacks_count(stacks), sizeof(bool));
	for (uint32_t id = 1; id < stacks_count(stacks); id++) {
		struct stack stack = stacks_get(stacks, id);
		for (size_t i = 0; i < stack.count; i++)
			selection->stacks[id] |= frames[stack.frames[i]];
	}
}

void selection_init(struct selection *selection, const struct trace *trace,
		    const struct filter *filter)
{
	static const struct filter none;
	if (!filter)
		filter = &none;
	uint64_t length_ns = trace->end_ns - trace->start_ns;
	*selection = (struct selection){
		.trace = trace,
		.filter = filter,
		.from_ns = trace->start_ns +
			   (filter->from_ns < length_ns ? filter->from_ns : length_ns),
		.to_ns = filter->has_to && filter->to_ns < length_ns
				 ? trace->start_ns + filter->to_ns
				 : trace->end_ns,
	};
	if (filter->threads.count)
		select_threads(selection);
	if (filter->matches.count)
		select_stacks(selection);
}

void selection_deinit(struct selection *selection)
{
	free(selection->names);
	free(selection->stacks);
	free(selection->threads);
}

bool selection_has_span(const struct selection *selection, uint32_t thread, const struct span *span,
			uint64_t wait_ns)
{
	const struct filter *filter = selection->filter;
	const struct span_kind *kind = span_kind(selection->trace, span);
	if (!(kind->flags & SPAN_TARGET))
		return false;
	if (selection->names && !selection->names[kind->name] && !selection->threads[thread])
		return false;
	if (filter->states[0] && (!kind->letter || !strchr(filter->states, kind->letter)))
		return false;
	if (kind->state == SPAN_RUNNING)
		return true;
	return selection_has_stack(selection, kind->stack) && wait_ns >= filter->min_ns &&
	       (!filter->has_max || wait_ns <= filter->max_ns);
}
