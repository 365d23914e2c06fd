/* The options that shape lines, for every verb that prints or draws them. */
#include "base/text.h"
#include "collapse/chains/chains.h"

#define VIEW_NAMES "chain, wake, offcpu, runq, cpu or wall"

enum {
	OPTION_VIEW = 0x1100,
	OPTION_DEPTH,
	OPTION_TID,
	OPTION_KEEP_REPEATS,
	OPTION_BRIEF,
};

static const struct argp_option options[] = {
	{ "view", OPTION_VIEW, "VIEW", 0, "What the lines show: " VIEW_NAMES, 0 },
	{ "depth", OPTION_DEPTH, "N", 0, "Drop all that follows the Nth waker", 0 },
	{ "tid", OPTION_TID, NULL, 0, "Print threads as NAME-TID, and do not merge numbered ones",
	  0 },
	{ "keep-repeats", OPTION_KEEP_REPEATS, NULL, 0, "Do not fold a hop that occurs again", 0 },
	{ "brief", OPTION_BRIEF, NULL, 0,
	  "Drop wake stacks and plumbing, and merge runs of unnamed frames", 0 },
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
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp chain_argp = { .options = options, .parser = parse_option };
