#include "report/arguments.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/program.h"

static bool same_file(const char *first, const char *second)
{
	struct stat a, b;
	return !stat(first, &a) && !stat(second, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

error_t report_parse_argument(struct report_arguments *arguments, int key, char *text,
			      struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		arguments->chain.filter = &arguments->filter;
		state->child_inputs[0] = &arguments->chain;
		state->child_inputs[1] = &arguments->filter;
		state->child_inputs[2] = &arguments->load;
		return 0;
	case 'o':
		arguments->output_path = text;
		return 0;
	case ARGP_KEY_ARG:
		program_take_file(state, text, &arguments->path);
		return 0;
	case ARGP_KEY_END:
		chain_options_prepare_load(&arguments->chain, &arguments->load);
		if (!arguments->path)
			arguments->path = DEFAULT_CAPTURE;
		if (!arguments->output_path)
			argp_error(state, "name the file to write with -o");
		else if (same_file(arguments->path, arguments->output_path))
			argp_error(state, "-o %s would replace the input", arguments->output_path);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void report_note_empty(const struct trace *trace, const struct chain_options *options)
{
	AUTO_FREE char *why = chains_why_empty(trace, options);
	program_note("nothing to show: %s", why);
}
