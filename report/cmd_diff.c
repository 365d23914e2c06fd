/* wakechain diff: the causes that grew and shrank between two runs. */
#include "base/alloc.h"
#include "base/program.h"
#include "report/arguments.h"
#include "report/diff/changes.h"
#include "report/diff/columns.h"

static const char doc[] =
	"Rank the causes that grew and shrank between two runs.\v"
	"BEFORE and AFTER are captures, the text of `perf script`, or folded lines from any tool. "
	"The causes are those of `wakechain explain`.\n\n"
	"Two commands are compared as they are, along their critical paths (--scale none). Other "
	"traces are compared by their waits, with BEFORE scaled to the length of AFTER (--scale "
	"time). Folded lines do not tell their length, so their shares are compared (--scale "
	"total). The view options shape the lines of --folded.\n\n"
	"Examples:\n"
	"  wakechain diff wakechain.data.old wakechain.data\n"
	"      what changed since the recording before\n"
	"  wakechain diff --folded --brief a.data b.data | flamegraph.pl >diff.svg\n"
	"      a differential graph: red grew, blue shrank\n\n"
	"Overhead: none on the traced programs. It needs no privileges.";

enum {
	OPTION_JSON = 0x100,
	OPTION_FOLDED,
	OPTION_SCALE,
	OPTION_WAITS,
};

static const struct argp_option argp_options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print JSON, with every cause", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0, "Print two-column lines for flamegraph.pl", 0 },
	{ "scale", OPTION_SCALE, "none|time|total", 0, "What to scale BEFORE to", 0 },
	{ "waits", OPTION_WAITS, NULL, 0, "Compare the waits of all threads, also for commands",
	  0 },
	{ 0 },
};

struct options {
	const char *paths[2];
	bool json, folded;
	enum scale scale; /* SCALE_COUNT to choose by the inputs */
	struct report_arguments shared;
	struct explain_options explain;
};

static void check_options(const struct options *options, struct argp_state *state)
{
	const struct chain_options *chain = &options->shared.chain;
	if (!options->paths[1])
		argp_error(state, "name two inputs: BEFORE and AFTER");
	else if (!strcmp(options->paths[0], "-") && !strcmp(options->paths[1], "-"))
		argp_error(state, "only one input can be standard input");
	if (options->json && options->folded)
		argp_error(state, "choose one of --json and --folded");
	if (!options->folded && (chain->view != VIEW_CHAIN || chain->depth || chain->tid ||
				 chain->keep_repeats || chain->brief))
		argp_error(state,
			   "--view, --depth, --tid, --keep-repeats and --brief need --folded");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[REPORT_CHILD_COUNT] = &options->explain;
		return report_parse_argument(&options->shared, key, argument, state);
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_FOLDED:
		options->folded = true;
		break;
	case OPTION_WAITS:
		options->explain.waits = true;
		break;
	case OPTION_SCALE:
		for (options->scale = 0; options->scale < SCALE_COUNT; options->scale++)
			if (strcmp(argument, scale_names[options->scale]) == 0)
				return 0;
		argp_error(state, "--scale takes none, time or total, not '%s'", argument);
		break;
	case ARGP_KEY_ARG:
		if (options->paths[1])
			argp_error(state, "two inputs at most, but '%s' follows them", argument);
		options->paths[options->paths[0] != NULL] = argument;
		break;
	case ARGP_KEY_END:
		check_options(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* The first option given that folded lines cannot obey, or NULL. */
static const char *option_needing_events(const struct options *options, bool beside_trace)
{
	const struct filter *filter = &options->shared.filter;
	if (options->scale == SCALE_TIME)
		return "--scale time";
	if (options->scale == SCALE_NONE && beside_trace && !options->folded)
		return "--scale none beside a trace";
	if (filter_is_set(filter) || filter->frames != FILTER_ALL_FRAMES)
		return "a filter";
	return NULL;
}

static void print_notes(const struct run *run)
{
	if (run->note)
		program_note("%s", run->note);
	if (run->trace)
		vec_foreach (text, &run->trace->notes)
			program_note("%s: %s", run->name, *text);
}

static void print_columns(const struct changes *changes, const struct options *options)
{
	CLEANUP(profile_deinit) struct profile before = { 0 }, after = { 0 };
	run_fold(changes->before, &options->shared.chain, options->explain.keep_idle, &before);
	run_fold(changes->after, &options->shared.chain, options->explain.keep_idle, &after);
	double factor = scale_factor(changes->scale, changes->before, changes->after, before.total,
				     after.total);
	/* Microseconds need no decimals, but another tool's values may be seconds. */
	if (!columns_write(stdout, &before, &after, factor, after.total < 1000 ? 3 : 0))
		program_note("no lines: neither input has any time that counts; try --keep-idle");
}

static void print_changes(struct changes *changes, bool json)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	changes_find(changes);
	if (json)
		changes_add_json(&out, changes);
	else
		changes_add_text(&out, changes, program_wants_colour(STDOUT_FILENO));
	fwrite(out.data, 1, out.size, stdout);
}

static int diff(struct options *options)
{
	struct error err;
	CLEANUP(run_deinit) struct run before = { 0 }, after = { 0 };
	if (run_load(&before, options->paths[0], &options->shared.load, &err) ||
	    run_load(&after, options->paths[1], &options->shared.load, &err))
		return program_fail(&err);
	const char *option = option_needing_events(options, before.trace || after.trace);
	if (option && (!before.trace || !after.trace)) {
		program_note("%s holds folded lines, and %s needs a capture or perf text",
			     before.trace ? after.name : before.name, option);
		return STATUS_USAGE;
	}

	run_explain(&before, &options->explain);
	run_explain(&after, &options->explain);
	/* A critical path can only be set against another. */
	if (run_is_command(&before) != run_is_command(&after)) {
		options->explain.waits = true;
		run_explain(run_is_command(&before) ? &before : &after, &options->explain);
	}
	CLEANUP(changes_deinit) struct changes changes = { .before = &before, .after = &after };
	changes.scale =
		options->scale == SCALE_COUNT ? scale_choose(&before, &after) : options->scale;
	if (options->folded)
		print_columns(&changes, options);
	else
		print_changes(&changes, options->json);
	fflush(stdout);
	print_notes(&before);
	print_notes(&after);
	return program_finish(STATUS_DONE);
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = { REPORT_CHILDREN, { .argp = &explain_argp }, { 0 } };
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "BEFORE AFTER",
				   .doc = doc,
				   .children = children };
	struct options options = { .scale = SCALE_COUNT, .explain.filter = &options.shared.filter };
	program_parse("diff", &argp, argc, argv, &options);
	int status = diff(&options);
	filter_deinit(&options.shared.filter);
	return status;
}
