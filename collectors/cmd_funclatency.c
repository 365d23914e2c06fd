/* wakechain funclatency: times functions, as a histogram. */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/program.h"
#include "collectors/funclatency/kernel_functions.h"
#include "collectors/funclatency/notes.h"
#include "collectors/funclatency/probes.h"
#include "collectors/funclatency/report.h"
#include "collectors/funclatency/user_functions.h"

#include <funclatency.skel.h>

struct funclatency {
	struct live_options options;
	const char *pattern_text;
	bool regexp, by_function, only_kprobes, unsafe_returns;
	struct latency_format format;
	struct pattern pattern;
	struct functions functions;
	struct return_policy policy;
	struct funclatency_bpf *bpf;
	struct probes probes;
	struct histogram_reader reader;
};

enum {
	OPTION_UNSAFE_RETURNS = 0x200,
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID[,PID...]", 0, "Only calls by these processes", 0 },
	{ NULL, 'c', "PATH", 0, "The same as --cgroup", 0 },
	{ "interval", 'i', "SECONDS", 0, "Print and start afresh this often", 0 },
	{ "duration", 'd', "SECONDS", 0, "Stop after this long", 0 },
	{ "timestamp", 'T', NULL, 0, "Print the time above each interval", 0 },
	{ "microseconds", 'u', NULL, 0, "Count in microseconds, not nanoseconds", 0 },
	{ "milliseconds", 'm', NULL, 0, "Count in milliseconds", 0 },
	{ "function", 'F', NULL, 0, "One histogram for each function", 0 },
	{ "regexp", 'r', NULL, 0, "FUNCTION is a regular expression, not a wildcard", 0 },
	{ "level", 'l', "N", 0, "Ignored: nested calls are always timed", 0 },
	{ "kprobes", 'k', NULL, 0, "Use plain kprobes for kernel functions", 0 },
	{ "unsafe-returns", OPTION_UNSAFE_RETURNS, NULL, 0,
	  "Time a user function whose exits cannot be probed with a return probe, though an exception that passes through it then ends the target",
	  0 },
	{ "verbose", 'v', NULL, 0, "Print libbpf's log and how the probes were attached", 0 },
	{ 0 },
};

static void finish_options(struct funclatency *tool, struct argp_state *state)
{
	struct error err;
	if (!tool->pattern_text)
		argp_error(state, "which function? For example vfs_read, 'tcp_*' or c:malloc");
	else if (pattern_parse(&tool->pattern, tool->pattern_text, tool->regexp, &err))
		argp_error(state, "%s", err.message);
	bool one_target = tool->options.target.pids.count || tool->options.command;
	tool->format.keyed = tool->by_function || (tool->pattern.library && !one_target);
}

static void choose_unit(struct latency_format *format, const char *unit, uint64_t unit_ns)
{
	if (unit_ns > format->unit_ns) {
		format->unit = unit;
		format->unit_ns = unit_ns;
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct funclatency *tool = state->input;
	uint64_t level;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &tool->options;
		return 0;
	case 'p':
		live_parse_ids(state, argument, &tool->options.target.pids);
		return 0;
	case 'c':
		tool->options.target.cgroup = argument;
		return 0;
	case 'i':
		tool->options.interval_ns = live_parse_seconds(state, argument);
		return 0;
	case 'd':
		tool->options.duration_ns = live_parse_seconds(state, argument);
		return 0;
	case 'T':
		tool->format.timestamp = true;
		return 0;
	case 'u':
		choose_unit(&tool->format, "usecs", NS_PER_US);
		return 0;
	case 'm':
		choose_unit(&tool->format, "msecs", NS_PER_MS);
		return 0;
	case 'F':
		tool->by_function = true;
		return 0;
	case 'r':
		tool->regexp = true;
		return 0;
	case 'l':
		if (!text_to_u64(argument, &level))
			argp_error(state, "'%s' is not a number of levels", argument);
		return 0;
	case 'k':
		tool->only_kprobes = true;
		return 0;
	case OPTION_UNSAFE_RETURNS:
		tool->unsafe_returns = true;
		return 0;
	case 'v':
		tool->options.verbose = true;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num)
			argp_error(state,
				   "unexpected '%s'; quote a wildcard, and put a command after --",
				   argument);
		tool->pattern_text = argument;
		return 0;
	case ARGP_KEY_END:
		finish_options(tool, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = live_argp_children,
	.args_doc = "[FILE:]FUNCTION [-- COMMAND...]",
	.doc = "Time calls of kernel or user functions, and print a histogram.\v"
	       "FUNCTION may hold wildcards. Alone it is in the kernel. FILE is a library (c for libc), "
	       "a program or a path, or empty for the target's own program. C++ and Rust names match "
	       "demangled, with or without their arguments. A call that an exception leaves counts "
	       "as not timed. Go programs are refused, and so is a function that cannot be timed "
	       "without risk to its program.\n\n"
	       "Examples:\n"
	       "  wakechain funclatency -u -d 5 vfs_read\n"
	       "      one kernel function, for 5 s\n"
	       "  wakechain funclatency -F -i 1 'tcp_send*'\n"
	       "      each match, every second\n"
	       "  wakechain funclatency -p 1234 c:malloc\n"
	       "      libc's malloc in one process\n"
	       "  wakechain funclatency -m :commit -- ./db\n"
	       "      a function of a command\n\n"
	       "Overhead: two probes fire on each call, and two more for each tail call that it ends "
	       "in. They cost far more in user functions than in the kernel, and part of that is in "
	       "the times shown. Unless the target is one process, every process that runs the file "
	       "may pay for them.",
};

static int find_user_functions(struct funclatency *tool, struct live *live, struct error *err)
{
	struct return_request request = {
		.target = &tool->options.target,
		.command = tool->options.command ? tool->options.command[0] : NULL,
		.command_pid = live->command_pid,
		.has_sessions = probe_sessions_exist(&live->loader),
		.unsafe = tool->unsafe_returns,
	};
	return user_functions_find(&tool->functions, &tool->policy, &tool->pattern, &request, err);
}

static int find_functions(struct funclatency *tool, struct live *live, struct error *err)
{
	if (tool->pattern.library ? find_user_functions(tool, live, err)
				  : kernel_functions_find(&tool->functions, &tool->pattern, err))
		return -1;
	return tool->functions.list.count
		       ? 0
		       : notes_explain_no_match(&tool->functions, tool->pattern_text, err);
}

static int open_bpf(void *context, struct live *live, struct error *err)
{
	struct funclatency *tool = context;
	if (find_functions(tool, live, err))
		return -1;
	if (!(tool->bpf = funclatency_bpf__open()))
		return loader_error("open the BPF programs", err);
	tool->bpf->rodata->unit_ns = tool->format.unit_ns;
	tool->bpf->rodata->keyed = tool->format.keyed;
	tool->bpf->rodata->user_functions = tool->pattern.library;
	tool->reader.totals = tool->bpf->maps.totals;
	tool->reader.histograms = tool->bpf->maps.histograms;
	live->bpf = LIVE_BPF(tool->bpf);
	return 0;
}

/* A kernel function can run where no memory is to be had. */
static void add_kernel_histograms(const struct funclatency *tool)
{
	static const struct latency_histogram empty;
	for (struct latency_key key = { 0 }; key.function < tool->functions.list.count;
	     key.function++)
		bpf_map_update_elem(bpf_map__fd(tool->bpf->maps.histograms), &key, &empty, BPF_ANY);
}

static void tell_duration(const struct funclatency *tool, const char *what, uint64_t start_ns)
{
	if (tool->options.verbose)
		program_note("%s took %.3f s", what,
			     (double)(monotonic_ns() - start_ns) / NS_PER_S);
}

static int attach_probes(void *context, struct live *live, struct error *err)
{
	struct funclatency *tool = context;
	struct probe_request request = {
		.loader = &live->loader,
		.stop = live->stop,
		.functions = &tool->functions,
		.by_registers = { tool->bpf->progs.probe_entry, tool->bpf->progs.probe_return },
		.by_frame = { tool->bpf->progs.frame_entry, tool->bpf->progs.frame_return },
		.by_session = tool->bpf->progs.probe_session,
		.by_site = tool->bpf->progs.probe_site,
		.policy = &tool->policy,
		.only_kprobes = tool->only_kprobes,
	};
	uint64_t start_ns = monotonic_ns();
	if (probes_attach(&tool->probes, &request, err))
		return -1;
	tell_duration(tool, "attaching", start_ns);
	notes_on_matches(&tool->functions, &tool->pattern, &tool->probes);
	notes_on_probes(&tool->probes, &tool->policy, tool->options.verbose);
	if (tool->format.keyed && !tool->pattern.library)
		add_kernel_histograms(tool);
	return 0;
}

static void begin(void *context, struct live *live)
{
	struct funclatency *tool = context;
	if (!tool->options.json) {
		buf_printf(&live->out, "Tracing %zu functions for \"", tool->probes.total);
		text_add_terminal(&live->out, tool->pattern_text);
		buf_add_string(&live->out, "\"... Hit Ctrl-C to end.\n");
		return;
	}
	json_string(&live->out, "pattern", tool->pattern_text);
	json_uint(&live->out, "functions", tool->probes.total);
	json_begin_array(&live->out, "probes");
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
		if (tool->probes.counts[kind])
			json_string(&live->out, NULL, probe_kind_name(kind));
	json_end_array(&live->out);
	json_uint(&live->out, "by_exits", tool->probes.by_exits);
}

static void tick(void *context, struct live *live)
{
	struct funclatency *tool = context;
	histogram_read(&tool->reader);
	latency_report(live, &tool->format, &tool->functions, &tool->reader);
}

static void end(void *context, struct live *live)
{
	struct funclatency *tool = context;
	tick(tool, live);
	if (!tool->options.json)
		buf_add_string(&live->out, "Detaching...\n");
	if (tool->reader.entries > tool->reader.timed)
		live->lost = tool->reader.entries - tool->reader.timed;
	notes_on_calls(&tool->probes, tool->reader.timed, live->lost);
}

static void close_bpf(void *context)
{
	struct funclatency *tool = context;
	uint64_t start_ns = monotonic_ns();
	probes_detach(&tool->probes);
	tell_duration(tool, "detaching", start_ns);
	histogram_reader_deinit(&tool->reader);
	funclatency_bpf__destroy(tool->bpf);
	functions_deinit(&tool->functions);
	return_policy_deinit(&tool->policy);
	pattern_deinit(&tool->pattern);
}

int main(int argc, char **argv)
{
	static const struct live_steps steps = {
		.verb = "funclatency",
		.open = open_bpf,
		.prepare = attach_probes,
		.begin = begin,
		.tick = tick,
		.end = end,
		.close = close_bpf,
	};
	struct funclatency tool = {
		.format = { .unit = "nsecs", .unit_ns = 1 },
		.functions = FUNCTIONS_INIT,
	};
	live_parse(steps.verb, &argp, argc, argv, &tool.options, &tool);
	return live_run(&steps, &tool, &tool.options);
}
