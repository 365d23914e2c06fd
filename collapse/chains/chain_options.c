#include "collapse/chains/chain_options.h"

#include "base/text.h"

#define OFF_CPU (1 << SPAN_ASLEEP | 1 << SPAN_RUNNABLE)

static const struct {
	const char *name;
	unsigned states;
	bool follows_wakers;
} views[VIEW_COUNT] = {
	[VIEW_CHAIN] = { "chain", OFF_CPU, true },
	[VIEW_WAKE] = { "wake", OFF_CPU, false },
	[VIEW_OFFCPU] = { "offcpu", OFF_CPU, false },
	[VIEW_RUNQ] = { "runq", 1 << SPAN_RUNNABLE, false },
	[VIEW_CPU] = { "cpu", 1 << SPAN_RUNNING, false },
	[VIEW_WALL] = { "wall", OFF_CPU | 1 << SPAN_RUNNING, true },
	[VIEW_REQUEST] = { "request", 1 << SPAN_ASLEEP, true },
};

const char *view_name(enum view view)
{
	return views[view].name;
}

bool view_from_name(const char *name, enum view *view)
{
	for (enum view each = 0; each < VIEW_COUNT; each++) {
		if (strcmp(name, views[each].name) == 0) {
			*view = each;
			return true;
		}
	}
	return false;
}

unsigned view_states(enum view view)
{
	return views[view].states;
}

bool chain_options_follow_wakers(const struct chain_options *options)
{
	/*
	 * Folding can replace the first hop of a line, but only by one that prints the same without
	 * --tid.
	 */
	bool only_own_hop = options->depth == 1 && (options->keep_repeats || !options->tid);
	return views[options->view].follows_wakers &&
	       (!only_own_hop || options->cause_of || options->view == VIEW_REQUEST);
}

void chain_options_prepare_load(const struct chain_options *options, struct load_options *load)
{
	load->prefers_cpu = options->view == VIEW_CPU;
	load->finds_requests = options->view == VIEW_REQUEST;
	load->slower_than_ns = options->filter->slower_than_ns;
}

#define VIEW_NAMES "chain, wake, offcpu, runq, cpu, wall or request"

enum {
	OPTION_VIEW = 0x1100,
	OPTION_DEPTH,
	OPTION_TID,
	OPTION_KEEP_REPEATS,
	OPTION_BRIEF,
	OPTION_BUDGET,
};

static const struct argp_option options[] = {
	{ "view", OPTION_VIEW, "VIEW", 0, "What the lines show: " VIEW_NAMES, 0 },
	{ "depth", OPTION_DEPTH, "N", 0, "Drop all that follows the Nth waker", 0 },
	{ "tid", OPTION_TID, NULL, 0, "Print threads as NAME-TID, and do not merge numbered ones",
	  0 },
	{ "keep-repeats", OPTION_KEEP_REPEATS, NULL, 0, "Do not fold a hop that occurs again", 0 },
	{ "brief", OPTION_BRIEF, NULL, 0,
	  "Drop wake stacks and plumbing, and merge runs of unnamed frames", 0 },
	{ "budget", OPTION_BUDGET, "SIZE", 0,
	  "Shorten chains to [more waits] if the lines exceed SIZE (default: 64M, less for a "
	  "picture; 0 for no limit)",
	  0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct chain_options *chosen = state->input;
	uint64_t depth = 0;
	switch (key) {
	case OPTION_VIEW:
		if (!view_from_name(argument, &chosen->view))
			argp_error(state, "--view takes " VIEW_NAMES ", not '%s'", argument);
		chosen->has_view = true;
		break;
	case OPTION_DEPTH:
		if (!text_to_u64(argument, &depth) || !depth)
			argp_error(state, "--depth takes a number from 1 up, not '%s'", argument);
		chosen->depth = depth < UINT32_MAX ? depth : UINT32_MAX;
		break;
	case OPTION_TID:
		chosen->tid = true;
		break;
	case OPTION_KEEP_REPEATS:
		chosen->keep_repeats = true;
		break;
	case OPTION_BRIEF:
		chosen->brief = true;
		break;
	case OPTION_BUDGET:
		if (!text_to_size(argument, &chosen->budget_bytes))
			argp_error(state,
				   "--budget takes a size such as 64M, or 0 for none, not '%s'",
				   argument);
		if (!chosen->budget_bytes)
			chosen->budget_bytes = CHAIN_BUDGET_NONE;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp chain_argp = { .options = options, .parser = parse_option };
