#include "explain/options.h"

enum {
	OPTION_KEEP_IDLE = 0x1600,
	OPTION_WAITS,
};

static const struct argp_option argp_options[] = {
	{ "keep-idle", OPTION_KEEP_IDLE, NULL, 0,
	  "Count threads that only wait for work, which are otherwise set aside", 0 },
	{ "waits", OPTION_WAITS, NULL, 0, "Go by the waits of all threads, also for a command", 0 },
	{ 0 },
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the signature. */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	struct explain_options *options = state->input;
	if (key == OPTION_KEEP_IDLE)
		options->keep_idle = true;
	else if (key == OPTION_WAITS)
		options->waits = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp explain_argp = { .options = argp_options, .parser = parse_option };
