/* wakechain explain: why it was slow, on one screen. */
#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "collapse/counted_stacks.h"
#include "explain/analysis/explain_trace.h"
#include "explain/analysis/stalls.h"
#include "explain/render/counted_answer.h"
#include "explain/render/explanation_json.h"
#include "explain/render/explanation_text.h"
#include "sources/load.h"

static const char doc[] =
	"Say on one screen where the time went, and where the chains end.\v"
	"For a recording of a command, it divides the command's wall time along its critical path. "
	"For any other, or with --waits or a filter, it ranks the waits of all threads, says who "
	"ended each and why, and sets aside threads that only waited for work. It goes on from "
	"the holder of a lock or a pipe that is never released, and reports a deadlock as a cycle.\n\n"
	"FILE is a capture or the output of perf, ftrace, bpftrace or bcc, plain, gzip or zstd, or - for standard "
	"input; it is " DEFAULT_CAPTURE " when left out.\n\n"
	"Examples:\n"
	"  wakechain record -- make -j2 && wakechain explain\n"
	"      what the build was waiting for\n"
	"  wakechain explain --thread postgres --min 10ms\n"
	"      only the long waits of one program\n"
	"  wakechain explain --slower-than 100ms\n"
	"      why a server's slow requests were slow\n"
	"  wakechain explain --json | jq '.causes[0]'\n"
	"      the largest cause, for a script\n\n"
	"Overhead: none on the traced programs. It needs no privileges.";

enum {
	OPTION_JSON = 0x100,
	OPTION_VIEW,
	OPTION_ONLY_CHECK,
	OPTION_LIST_REQUESTS,
	OPTION_LIST_WAITS,
};

static const struct argp_option argp_options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print JSON, with every cause and wait", 0 },
	{ "view", OPTION_VIEW, "request", 0, "Lead with the requests, also for a command", 0 },
	{ "only-check", OPTION_ONLY_CHECK, NULL, OPTION_HIDDEN, "Check the options for `run`", 0 },
	{ "list-requests", OPTION_LIST_REQUESTS, "TIME", OPTION_HIDDEN, "List stalls for `watch`",
	  0 },
	{ "list-waits", OPTION_LIST_WAITS, "TIME", OPTION_HIDDEN, "List stalls for `watch`", 0 },
	{ 0 },
};

struct options {
	bool json, only_check;
	struct stall_limits listed;
	struct explain_options explain;
	struct filter filter;
	struct load_options load;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->explain;
		state->child_inputs[1] = &options->filter;
		state->child_inputs[2] = &options->load;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_VIEW:
		if (strcmp(argument, "request") != 0)
			argp_error(state,
				   "the only --view that can be explained is request, not '%s'",
				   argument);
		options->explain.requests = true;
		break;
	case OPTION_ONLY_CHECK:
		options->only_check = true;
		break;
	case OPTION_LIST_REQUESTS:
	case OPTION_LIST_WAITS:
		if (!text_to_duration(argument, 1,
				      key == OPTION_LIST_WAITS ? &options->listed.wait_ns
							       : &options->listed.request_ns))
			argp_error(state, "'%s' is not a time", argument);
		break;
	case ARGP_KEY_ARG:
		program_take_file(state, argument, &options->explain.path);
		break;
	case ARGP_KEY_END:
		options->explain.path = options->explain.path ?: DEFAULT_CAPTURE;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static int list_stalls(const struct trace *trace, struct stall_limits limits)
{
	stall_vec stalls = stalls_find(trace, limits);
	vec_foreach (stall, &stalls)
		fwrite(stall, sizeof(*stall), 1, stdout);
	vec_deinit(&stalls);
	return program_finish(STATUS_DONE);
}

static int explain_counted(const struct loaded *loaded, const struct options *options)
{
	struct error err;
	struct chain_options chain = { .view = options->explain.requests ? VIEW_REQUEST
									 : VIEW_CHAIN,
				       .filter = &options->filter };
	if (counted_check_options(loaded, &chain, &err)) {
		program_fail(&err);
		return STATUS_USAGE;
	}
	CLEANUP(counted_places_deinit) struct counted_places places;
	counted_places_init(&places, &loaded->profile, &options->explain);
	CLEANUP(buf_deinit) struct buf out = { 0 };
	if (options->json)
		counted_answer_add_json(&out, &places, loaded->holds);
	else
		counted_answer_add_text(&out, &places, loaded->holds,
					program_wants_colour(STDOUT_FILENO));
	printf("%s%s", buf_string(&out), options->json ? "\n" : "");
	fflush(stdout);
	if (loaded->note)
		program_note("%s", loaded->note);
	return program_finish(STATUS_DONE);
}

static int explain(const struct options *options)
{
	struct error err;
	CLEANUP(loaded_deinit) struct loaded loaded;
	if (load_any(&loaded, options->explain.path, &options->load, &err))
		return program_fail(&err);
	const struct trace *trace = loaded.trace;
	if (!trace)
		return explain_counted(&loaded, options);
	if (options->listed.request_ns || options->listed.wait_ns)
		return list_stalls(trace, options->listed);
	struct explanation *explanation = explain_trace(trace, &options->explain);
	CLEANUP(buf_deinit) struct buf out = { 0 };
	if (options->json) {
		explanation_json_add(&out, explanation);
		buf_add_char(&out, '\n');
	} else {
		explanation_text_add(&out, explanation, program_wants_colour(STDOUT_FILENO));
	}
	fwrite(out.data, 1, out.size, stdout);
	fflush(stdout);
	vec_foreach (note, &trace->notes)
		program_note("%s", *note);
	explanation_destroy(explanation);
	return program_finish(STATUS_DONE);
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = {
		{ .argp = &explain_argp },
		{ .argp = &filter_argp, .group = 1 },
		{ .argp = &load_argp, .group = 2 },
		{ 0 },
	};
	const struct argp argp = {
		argp_options, parse_option, "[FILE]", doc, children, NULL, NULL
	};
	struct options options = { .explain.filter = &options.filter,
				   .load = { .explains = true, .no_folded_lines = true } };
	program_parse("explain", &argp, argc, argv, &options);
	options.load.slower_than_ns = options.filter.slower_than_ns;
	options.explain.lines = options.load.lines;
	int status = options.only_check ? STATUS_DONE : explain(&options);
	filter_deinit(&options.filter);
	return status;
}
