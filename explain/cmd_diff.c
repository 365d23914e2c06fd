/* wakechain diff: the causes that grew and shrank between two runs. */
#include <math.h>

#include "base/alloc.h"
#include "base/program.h"
#include "explain/diff/folded_columns.h"
#include "explain/render/diff_json.h"
#include "explain/render/diff_text.h"

static const char doc[] =
	"Rank the causes that grew and shrank between two runs.\v"
	"BEFORE and AFTER are captures, the output of perf, ftrace, bpftrace or bcc, or folded lines from any tool. "
	"The causes are those of `wakechain explain`.\n\n"
	"Two commands are compared as they are, along their critical paths (--scale none). Other "
	"traces are compared by their waits, with BEFORE scaled to the length of AFTER (--scale "
	"time). Folded lines do not tell their length, so their shares are compared (--scale "
	"total). The view options shape the lines of --folded.\n\n"
	"Examples:\n"
	"  wakechain diff wakechain.data.old wakechain.data\n"
	"      what changed since the recording before\n"
	"  wakechain diff --fail-above 10 good.data new.data\n"
	"      fail a CI job if anything grew by over a tenth of the whole\n"
	"  wakechain diff --folded --brief a.data b.data | flamegraph.pl >diff.svg\n"
	"      a differential graph: red grew, blue shrank\n\n"
	"Overhead: none on the traced programs. It needs no privileges.";

enum {
	OPTION_JSON = 0x100,
	OPTION_FOLDED,
	OPTION_SCALE,
	OPTION_FAIL_ABOVE,

	STATUS_OVER_LIMIT = 3,
};

static const struct argp_option argp_options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print JSON, with every cause", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0, "Print two-column lines for flamegraph.pl", 0 },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	  "Exit with 3 if the total or any cause grew by more than this share of BEFORE's total",
	  0 },
	{ "scale", OPTION_SCALE, "none|time|total", 0, "What to scale BEFORE to", 0 },
	{ 0 },
};

struct options {
	const char *paths[2];
	bool json, folded;
	double limit_percent; /* negative for none */
	enum scale scale;     /* SCALE_COUNT to choose by the inputs */
	struct chain_options chain;
	struct filter filter;
	struct load_options load;
	struct explain_options explain;
};

static void check_options(const struct options *options, struct argp_state *state)
{
	const struct chain_options *chain = &options->chain;
	if (!options->paths[1])
		argp_error(state, "name two inputs: BEFORE and AFTER");
	else if (!strcmp(options->paths[0], "-") && !strcmp(options->paths[1], "-"))
		argp_error(state, "only one input can be standard input");
	if (options->json && options->folded)
		argp_error(state, "choose one of --json and --folded");
	if (!options->folded && ((chain->view != VIEW_CHAIN && chain->view != VIEW_REQUEST) ||
				 chain->depth || chain->tid || chain->keep_repeats || chain->brief))
		argp_error(state,
			   "--view, --depth, --tid, --keep-repeats and --brief need --folded");
	if (!options->folded && chain->budget_bytes)
		argp_error(state, "--budget needs --folded: causes are always exact");
}

static double parse_percent(struct argp_state *state, const char *text)
{
	char *end;
	double percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
		argp_error(state, "--fail-above takes a percentage, as 10, not '%s'", text);
	return percent;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->chain;
		state->child_inputs[1] = &options->filter;
		state->child_inputs[2] = &options->load;
		state->child_inputs[3] = &options->explain;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_FOLDED:
		options->folded = true;
		break;
	case OPTION_FAIL_ABOVE:
		options->limit_percent = parse_percent(state, argument);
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

/* Returns the first option given that folded lines cannot obey, or NULL. */
static const char *option_needing_events(const struct options *options, bool beside_trace)
{
	const struct filter *filter = &options->filter;
	if (options->scale == SCALE_TIME)
		return "--scale time";
	if (options->scale == SCALE_NONE && beside_trace && !options->folded)
		return "--scale none beside a trace";
	if (filter_is_set(filter) || filter->frames != FILTER_ALL_FRAMES)
		return "a filter";
	return NULL;
}

static void print_notes(const struct diff_input *run)
{
	if (run->loaded.note)
		program_note("%s", run->loaded.note);
	if (run->loaded.trace)
		vec_foreach (text, &run->loaded.trace->notes)
			program_note("%s: %s", run->loaded.name, *text);
}

static void print_columns(struct diff_input *before, struct diff_input *after, enum scale scale,
			  const struct options *options)
{
	struct diff_input *runs[COLUMN_COUNT] = { before, after };
	CLEANUP(folded_columns_deinit) struct folded_columns columns = { 0 };
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		folded_columns_fill(&columns, column, runs[column], &options->chain,
				    options->explain.keep_idle);
	double factor = scale_factor(scale, before, after, columns.totals[COLUMN_BEFORE],
				     columns.totals[COLUMN_AFTER]);
	if (!folded_columns_write(&columns, stdout, factor))
		program_note("no lines: neither input has any time that counts; try --keep-idle");
	fflush(stdout);
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		if (columns.budget_notes[column])
			program_note("%s: %s", runs[column]->loaded.name,
				     columns.budget_notes[column]);
}

static void print_changes(const struct changes *changes, bool json)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	if (json)
		diff_json_add(&out, changes);
	else
		diff_text_add(&out, changes, program_wants_colour(STDOUT_FILENO));
	fwrite(out.data, 1, out.size, stdout);
}

static int diff(struct options *options)
{
	struct error err;
	CLEANUP(diff_input_deinit) struct diff_input before = { 0 }, after = { 0 };
	if (load_any(&before.loaded, options->paths[0], &options->load, &err) ||
	    load_any(&after.loaded, options->paths[1], &options->load, &err))
		return program_fail(&err);
	const char *option =
		option_needing_events(options, before.loaded.trace || after.loaded.trace);
	if (option && (!before.loaded.trace || !after.loaded.trace)) {
		const struct loaded *stacks = before.loaded.trace ? &after.loaded : &before.loaded;
		program_note("%s holds %s, and %s needs a capture or perf text", stacks->name,
			     stacks->holds, option);
		return STATUS_USAGE;
	}

	diff_input_explain(&before, &options->explain);
	diff_input_explain(&after, &options->explain);
	/* A critical path can only be compared with another critical path. */
	if (diff_input_is_command(&before) != diff_input_is_command(&after)) {
		options->explain.waits = true;
		diff_input_explain(diff_input_is_command(&before) ? &before : &after,
				   &options->explain);
	}
	CLEANUP(changes_deinit)
	struct changes changes = { .before = &before,
				   .after = &after,
				   .limit_percent = options->limit_percent };
	changes.scale =
		options->scale == SCALE_COUNT ? scale_choose(&before, &after) : options->scale;
	changes_find(&changes);
	if (options->folded)
		print_columns(&before, &after, changes.scale, options);
	else
		print_changes(&changes, options->json);
	fflush(stdout);
	print_notes(&before);
	print_notes(&after);
	if (!changes_fail(&changes))
		return program_finish(STATUS_DONE);
	program_note(
		"over the limit: the total or a cause grew by more than %g%% of the total before",
		options->limit_percent);
	return program_finish(STATUS_OVER_LIMIT);
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = {
		{ .argp = &chain_argp },
		{ .argp = &filter_argp, .group = 1 },
		{ .argp = &load_argp, .group = 2 },
		{ .argp = &explain_argp },
		{ 0 },
	};
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "BEFORE AFTER",
				   .doc = doc,
				   .children = children };
	struct options options = { .scale = SCALE_COUNT,
				   .limit_percent = -1,
				   .chain.filter = &options.filter,
				   .explain.filter = &options.filter };
	program_parse("diff", &argp, argc, argv, &options);
	options.load.explains = !options.folded;
	chain_options_prepare_load(&options.chain, &options.load);
	options.explain.requests = options.chain.view == VIEW_REQUEST;
	options.explain.lines = options.load.lines;
	int status = diff(&options);
	filter_deinit(&options.filter);
	return status;
}
