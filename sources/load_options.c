#include "sources/load_options.h"

#include "sources/perf/options.h"

enum {
	OPTION_NO_INLINE = 0x1200,
	OPTION_LINES,
	OPTION_NATIVE,
};

static const struct argp_option argp_options[] = {
	{ NULL, 0, NULL, 0, "Reading the input:", 0 },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0,
	  "Give inlined functions no frames, when naming a capture", 0 },
	{ "lines", OPTION_LINES, NULL, 0, "Add source lines to frames", 0 },
	{ "native", OPTION_NATIVE, NULL, 0,
	  "Show an interpreter's own frames, not the interpreted ones", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	struct load_options *options = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->threads;
	else if (key == OPTION_NO_INLINE)
		options->no_inline = true;
	else if (key == OPTION_LINES)
		options->lines = true;
	else if (key == OPTION_NATIVE)
		options->native = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_child children[] = { { .argp = &perf_threads_argp }, { 0 } };

const struct argp load_argp = { .options = argp_options,
				.parser = parse_option,
				.children = children };
