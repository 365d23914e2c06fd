/* wakechain stackcollapse-perf-sched: in place of FlameGraph's stackcollapse-perf-sched.awk. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "base/slice.h"
#include "collapse/stackcollapse/sleeps.h"
#include "sources/perf/options.h"

struct options {
	struct sleep_options sleeps;
	struct perf_inputs inputs;
};

static const struct argp_option option_table[] = {
	{ "assign", 'v', "NAME=VALUE", 0, "Set record_tid, record_wake_stack or recurse", 0 },
	{ 0 },
};

/* To awk, every value is true except an empty one and the number zero. */
static bool is_true(const char *value)
{
	char *end;
	return strtod(value, &end) != 0 || *end;
}

static bool assign(struct sleep_options *options, const char *assignment)
{
	struct slice text = slice_of(assignment);
	bool *variable = slice_take(&text, "record_tid=")          ? &options->record_tid
			 : slice_take(&text, "record_wake_stack=") ? &options->record_wake_stack
			 : slice_take(&text, "recurse=")           ? &options->recurse
								   : NULL;
	if (variable)
		*variable = is_true(text.start);
	return variable;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->inputs;
		return 0;
	case 'v':
		if (!assign(&options->sleeps, arg))
			argp_error(state,
				   "-v takes record_tid=1, record_wake_stack=1 or recurse=1");
		return 0;
	case ARGP_KEY_ARG:
		/* awk takes assignments among the files, too. */
		return assign(&options->sleeps, arg) ? 0 : ARGP_ERR_UNKNOWN;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child children[] = { { .argp = &perf_inputs_argp }, { 0 } };

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.children = children,
	.doc = "Fold perf's scheduler events, as stackcollapse-perf-sched.awk does.\v"
	       "Reads the text of `perf script`, plain, gzip or zstd, from the files or from "
	       "standard input. Prints the microseconds slept in each stack. It needs sched_switch, "
	       "and one of sched_waking, sched_wakeup, or sched_stat_sleep with sched_stat_blocked."
	       "\n\n"
	       "record_tid=1 adds ids to thread names. record_wake_stack=1 adds the waker's stack "
	       "and name. recurse=1 also adds the waker's last sleep, and so on. For chains that "
	       "are divided by time and blame no bystander, use `wakechain collapse`.\n\n"
	       "Examples:\n"
	       "  wakechain stackcollapse-perf-sched perf.txt\n"
	       "      shows where threads slept\n"
	       "  wakechain stackcollapse-perf-sched -v recurse=1 perf.txt\n"
	       "      also shows who woke them, and who woke those\n\n"
	       "Overhead: none on the traced program. Memory follows the number of threads and of "
	       "distinct lines.",
};

static int read_input(void *sleeps, struct input *input, struct error *err)
{
	return sleeps_read(sleeps, input, err);
}

static int fold(struct sleeps *sleeps, const struct perf_inputs *inputs)
{
	CLEANUP(totals_deinit) struct totals totals = { 0 };
	struct error err;
	if (perf_inputs_read(inputs, read_input, sleeps, &err) ||
	    sleeps_finish(sleeps, &totals, &err))
		return program_fail(&err);
	if (!totals_write(&totals, stdout, NS_PER_US, inputs->threads))
		program_note(
			"no lines: the input has no sleep with both its switch-out and its wake");
	for (size_t i = 0; sleeps_note(sleeps, i); i++)
		program_note("%s", sleeps_note(sleeps, i));
	return program_finish(STATUS_DONE);
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	program_parse("stackcollapse-perf-sched", &argp, argc, argv, &options);
	struct sleeps *sleeps = sleeps_create(options.sleeps, options.inputs.threads);
	int status = fold(sleeps, &options.inputs);
	sleeps_destroy(sleeps);
	vec_deinit(&options.inputs.paths);
	return status;
}
