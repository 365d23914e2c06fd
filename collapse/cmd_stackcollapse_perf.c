/* wakechain stackcollapse-perf: in place of FlameGraph's stackcollapse-perf.pl. */
#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "collapse/stackcollapse/samples.h"
#include "sources/perf/options.h"

enum {
	OPTION_PID = 256,
	OPTION_TID,
	OPTION_KERNEL,
	OPTION_JIT,
	OPTION_ALL,
	OPTION_ADDRS,
	OPTION_EVENT_FILTER,
	OPTION_SRCLINE,
	OPTION_INLINE,
	OPTION_CONTEXT,
};

static const struct argp_option option_table[] = {
	{ "pid", OPTION_PID, NULL, 0, "Name threads NAME-PID; needs perf script -F +pid", 0 },
	{ "tid", OPTION_TID, NULL, 0, "Name threads NAME-PID/TID", 0 },
	{ "kernel", OPTION_KERNEL, NULL, 0, "Mark kernel functions with _[k]", 0 },
	{ "jit", OPTION_JIT, NULL, 0, "Mark functions from JIT maps with _[j]", 0 },
	{ "all", OPTION_ALL, NULL, 0, "Both --kernel and --jit", 0 },
	{ "addrs", OPTION_ADDRS, NULL, 0, "Show the address of a frame that has no name", 0 },
	{ "event-filter", OPTION_EVENT_FILTER, "EVENT", 0,
	  "Count this event, named as perf prints it (default: the first)", 0 },
	{ "srcline", OPTION_SRCLINE, NULL, 0, "Add the source lines of perf script -F +srcline",
	  0 },
	{ "inline", OPTION_INLINE, NULL, 0,
	  "Add inlined functions, from the debug information on this machine", 0 },
	{ "context", OPTION_CONTEXT, NULL, 0, "With --inline, add each function's file and line",
	  0 },
	{ 0 },
};

struct options {
	struct sample_options samples;
	struct perf_inputs inputs;
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	struct sample_options *samples = &options->samples;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->inputs;
	if (key < OPTION_PID || key > OPTION_CONTEXT)
		return ARGP_ERR_UNKNOWN;
	samples->pid |= key == OPTION_PID;
	samples->tid |= key == OPTION_TID;
	samples->kernel |= key == OPTION_KERNEL || key == OPTION_ALL;
	samples->jit |= key == OPTION_JIT || key == OPTION_ALL;
	samples->addrs |= key == OPTION_ADDRS;
	samples->srcline |= key == OPTION_SRCLINE;
	samples->inlines |= key == OPTION_INLINE;
	samples->context |= key == OPTION_CONTEXT;
	if (key == OPTION_EVENT_FILTER)
		samples->event_filter = arg;
	return 0;
}

static const struct argp_child children[] = { { .argp = &perf_inputs_argp }, { 0 } };

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.children = children,
	.doc = "Fold perf's samples, as stackcollapse-perf.pl does.\v"
	       "Reads the text of `perf script`, plain, gzip or zstd, from the files or from "
	       "standard input. Prints a line for each distinct stack, with the sum of its samples' "
	       "periods, for flamegraph.pl.\n\n"
	       "Examples:\n"
	       "  wakechain stackcollapse-perf --all perf.txt\n"
	       "      folds a file, and marks kernel and JIT functions\n"
	       "  wakechain stackcollapse-perf --event-filter=cpu-clock perf.txt.gz\n"
	       "      folds one of several events\n\n"
	       "Overhead: none on the profiled program. Memory follows the number of distinct "
	       "stacks, not the length of the input.",
};

/*
 * Perl takes "-pid" for "--pid". Returns argv with such options given their second dash, in memory
 * that `words` owns.
 */
static char **with_two_dashes(int argc, char **argv, struct interner *words)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		for (const struct argp_option *option = option_table; option->name; option++) {
			if (argv[i][0] != '-' || !text_starts_with(argv[i] + 1, option->name))
				continue;
			AUTO_FREE char *word = xasprintf("-%s", argv[i]);
			argv[i] = (char *)interned_string(words, intern_string(words, word));
		}
	}
	return argv;
}

static int read_input(void *samples, struct input *input, struct error *err)
{
	return samples_read(samples, input, err);
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	CLEANUP(interner_deinit) struct interner words = { 0 };
	program_parse("stackcollapse-perf", &argp, argc, with_two_dashes(argc, argv, &words),
		      &options);
	CLEANUP(samples_deinit)
	struct samples samples = { .options = options.samples, .threads = options.inputs.threads };
	struct error err;
	int failed = perf_inputs_read(&options.inputs, read_input, &samples, &err);
	vec_deinit(&options.inputs.paths);
	if (failed)
		return program_fail(&err);
	samples_finish(&samples);
	totals_write(&samples.totals, stdout, 1, samples.threads);
	vec_foreach (note, &samples.notes)
		program_note("%s", *note);
	return program_finish(STATUS_DONE);
}
