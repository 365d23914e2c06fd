#include "sources/perf/options.h"

#include <unistd.h>

#include "base/text.h"
#include "sources/perf/worker_threads.h"

enum {
	OPTION_THREADS = 0x7400
};

static error_t parse_threads(int key, char *arg, struct argp_state *state)
{
	uint64_t count;
	if (key != OPTION_THREADS)
		return ARGP_ERR_UNKNOWN;
	if (!text_to_u64(arg, &count) || !count || count > WORKER_THREAD_LIMIT)
		argp_error(state, "--threads takes a number from 1 to %d", WORKER_THREAD_LIMIT);
	else
		*(unsigned *)state->input = count;
	return 0;
}

static const struct argp_option threads_options[] = {
	{ "threads", OPTION_THREADS, "N", 0,
	  "Read perf's text with N threads (default: one for each CPU, up to 8)", 0 },
	{ 0 },
};

const struct argp perf_threads_argp = { .options = threads_options, .parser = parse_threads };

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_inputs(int key, char *arg, struct argp_state *state)
{
	struct perf_inputs *inputs = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &inputs->threads;
		return 0;
	case ARGP_KEY_ARG:
		vec_push(&inputs->paths, arg);
		return 0;
	case ARGP_KEY_END:
		if (!inputs->paths.count && isatty(STDIN_FILENO))
			argp_error(state, "no input: name a file, or pipe in `perf script`");
		if (!inputs->paths.count)
			vec_push(&inputs->paths, "-");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child inputs_children[] = { { .argp = &perf_threads_argp }, { 0 } };

const struct argp perf_inputs_argp = { .parser = parse_inputs,
				       .args_doc = "[FILE...]",
				       .children = inputs_children };

int perf_inputs_read(const struct perf_inputs *inputs,
		     int (*read)(void *context, struct input *input, struct error *err),
		     void *context, struct error *err)
{
	vec_foreach (path, &inputs->paths) {
		struct input *input = input_open(*path, err);
		int status = input ? read(context, input, err) : -1;
		input_close(input);
		if (status)
			return -1;
	}
	return 0;
}
