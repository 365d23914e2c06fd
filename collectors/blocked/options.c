/* The flags of offcputime, offwaketime and wakeuptime, which are those of bcc's tools. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "collectors/blocked/tool.h"

enum {
	KEY_STATE = 256,
	KEY_NATIVE,
	KEY_IGNORED
};

/* In this table, an option's `group` is the set of verbs that take the option. */
enum {
	CPU = 1 << OFFCPUTIME,
	OFFWAKE = 1 << OFFWAKETIME,
	WAKEUP = 1 << WAKEUPTIME,
	ALL = 7
};

static const struct argp_option option_table[] = {
	{ "pid", 'p', "PID[,PID...]", 0, "Only the threads of these processes", ALL },
	{ "tid", 't', "TID[,TID...]", 0, "Only these threads", ALL },
	{ "user-threads-only", 'u', NULL, 0, "No kernel threads", ALL },
	{ "useronly", 'u', NULL, OPTION_ALIAS, NULL, WAKEUP },
	{ "kernel-threads-only", 'k', NULL, 0, "No user threads", CPU | OFFWAKE },
	{ "user-stacks-only", 'U', NULL, 0, "No kernel stacks", CPU | OFFWAKE },
	{ "kernel-stacks-only", 'K', NULL, 0, "No user stacks", CPU | OFFWAKE },
	{ "native", KEY_NATIVE, NULL, 0,
	  "Show an interpreter's own frames, not the interpreted ones", CPU | OFFWAKE },
	{ "delimited", 'd', NULL, 0, "Mark where user and kernel stacks meet", CPU | OFFWAKE },
	{ "folded", 'f', NULL, 0, "One line a stack, for flamegraph.pl", ALL },
	{ "offset", 's', NULL, 0, "Show offsets in functions (not with -f)", CPU },
	{ "interval", 'i', "SECONDS", 0, "Print and start again this often", ALL },
	{ "min-block-time", 'm', "US", 0, "Only waits at least this long (default 1)", ALL },
	{ "max-block-time", 'M', "US", 0, "Only waits at most this long", ALL },
	{ "state", KEY_STATE, "MASK", 0,
	  "Only these states: 0 preempted; or a sum of 1 (S), 2 (D), 4 (T), 8 (t), 64 (P), 1024 (I)",
	  CPU | OFFWAKE },
	{ "stack-storage-size", KEY_IGNORED, "N", 0, "Ignored: there is no stack table to fill",
	  ALL },
	{ "perf-max-stack-depth", KEY_IGNORED, "N", OPTION_HIDDEN, NULL, ALL },
	{ "verbose", 'v', NULL, OPTION_HIDDEN, NULL, ALL },
};

static void parse_states(struct argp_state *state, const char *text,
			 struct blocked_options *options)
{
	static const struct {
		uint64_t bit;
		char letter;
	} states[] = { { 1, 'S' }, { 2, 'D' }, { 4, 'T' }, { 8, 't' }, { 64, 'P' }, { 1024, 'I' } };
	uint64_t mask = 0;
	if (!text_to_u64(text, &mask))
		argp_error(state, "'%s' is not a state mask, as 2 for uninterruptible sleep", text);
	char *letter = options->states;
	if (!mask)
		*letter++ = 'R';
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (mask & states[i].bit)
			*letter++ = states[i].letter;
	*letter = '\0';
	options->rules.states = options->states;
}

static uint64_t parse_block_time(struct argp_state *state, const char *text)
{
	uint64_t us = 0;
	if (text_to_u64(text, &us) && us > INT64_MAX / NS_PER_US)
		return UINT64_MAX;
	us = live_parse_microseconds(state, text);
	if (!us)
		argp_error(state, "a block time must be at least 1 microsecond");
	return us * NS_PER_US;
}

static void check_options(struct argp_state *state, const struct blocked_options *options)
{
	const struct target_options *target = &options->common.target;
	const struct row_style *style = &options->style;
	if (!!target->pids.count + !!target->tids.count + target->user_threads_only +
		    target->kernel_threads_only >
	    1)
		argp_error(state, "give only one of -p, -t, -u and -k");
	if (!style->user_stacks && !style->kernel_stacks)
		argp_error(state, "give -U or -K, not both");
	if (target->kernel_threads_only && !style->kernel_stacks)
		argp_error(state, "kernel threads have no user stacks: leave out -k or -U");
	if (options->rules.min_ns > options->rules.max_ns)
		argp_error(state, "-m is above -M, so no wait would count");
	if (style->folded && style->offsets)
		argp_failure(state, STATUS_FAILED, 0,
			     "folded lines have no offsets: leave out -f or -s");
}

static error_t parse_flag(int key, struct blocked_options *options)
{
	const struct {
		bool *flag;
		int key;
		bool value;
	} flags[] = {
		{ &options->common.target.user_threads_only, 'u', true },
		{ &options->common.target.kernel_threads_only, 'k', true },
		{ &options->style.kernel_stacks, 'U', false },
		{ &options->style.user_stacks, 'K', false },
		{ &options->native, KEY_NATIVE, true },
		{ &options->style.delimited, 'd', true },
		{ &options->style.folded, 'f', true },
		{ &options->style.offsets, 's', true },
	};
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i].key == key) {
			*flags[i].flag = flags[i].value;
			return 0;
		}
	}
	return key == 'v' || key == KEY_IGNORED ? 0 : ARGP_ERR_UNKNOWN;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct blocked_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->common;
		return 0;
	case 'p':
		live_parse_ids(state, argument, &options->common.target.pids);
		return 0;
	case 't':
		live_parse_ids(state, argument, &options->common.target.tids);
		return 0;
	case 'i':
		options->common.interval_ns = live_parse_seconds(state, argument);
		return 0;
	case 'm':
		options->rules.min_ns = parse_block_time(state, argument);
		return 0;
	case 'M':
		/* bcc compares whole microseconds. */
		options->rules.max_ns = parse_block_time(state, argument);
		if (options->rules.max_ns != UINT64_MAX)
			options->rules.max_ns += NS_PER_US - 1;
		return 0;
	case KEY_STATE:
		parse_states(state, argument, options);
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num)
			argp_error(state, "unexpected '%s'; a command goes after --", argument);
		options->common.duration_ns = live_parse_seconds(state, argument);
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return parse_flag(key, options);
	}
}

void blocked_parse(enum blocked_verb verb, const char *doc, int argc, char **argv,
		   struct blocked_options *options)
{
	static const char *const names[] = { "offcputime", "offwaketime", "wakeuptime" };
	struct argp_option chosen[ARRAY_SIZE(option_table) + 1] = { 0 }, *next = chosen;
	for (size_t i = 0; i < ARRAY_SIZE(option_table); i++) {
		if (option_table[i].group & 1 << verb) {
			*next = option_table[i];
			next++->group = 0;
		}
	}
	*options = (struct blocked_options){
		.name = names[verb],
		.style = { .verb = verb, .user_stacks = verb != WAKEUPTIME, .kernel_stacks = true },
		.rules = { .until_wake = verb == WAKEUPTIME,
			   .by_waker = verb != OFFCPUTIME,
			   .min_ns = NS_PER_US,
			   .max_ns = UINT64_MAX },
	};
	struct argp argp = { chosen, parse_option, "[SECONDS] [-- COMMAND...]", doc,
			     .children = live_argp_children };
	live_parse(options->name, &argp, argc, argv, &options->common, options);
	options->style.json = options->common.json;
	options->rules.by_id =
		options->style.json || (!options->style.folded && verb != WAKEUPTIME);
}
