/* wakechain collapse: a capture, or what another tool has recorded, to folded lines. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "collapse/chains/chains.h"
#include "collapse/counted_stacks.h"
#include "collapse/folded_writer.h"
#include "sources/load.h"

static const char doc[] =
	"Print wake chains as folded lines for flamegraph.pl.\v"
	"Each line is a thread, the stack that it slept in, who woke it, what that waker was doing "
	"meanwhile, and so on to the end of the chain; then the time spent so. FILE is a capture or "
	"the output of perf, ftrace, bpftrace or bcc, plain, gzip or zstd, or - for standard input. Without FILE it "
	"reads standard input if that is a pipe or a file, else " DEFAULT_CAPTURE ". A capture "
	"without names is symbolized on the way.\n\n"
	"Views: chain follows wakers to the end; wake stops at the direct waker; offcpu has only "
	"the waiting stack; runq is time spent waiting for a CPU; cpu is time on one; wall is chain "
	"and cpu together.\n\n"
	"Lines are exact while they fit --budget. Beyond it the lighter chains show [more waits] in "
	"place of their middle; totals by own stack, direct waker and root cause stay exact.\n\n"
	"Examples:\n"
	"  wakechain collapse | flamegraph.pl --colors=chain --countname=us >out.svg\n"
	"      draw the chains of " DEFAULT_CAPTURE "\n"
	"  wakechain collapse --brief --thread postgres --min 10ms\n"
	"      the long waits of one program, without the plumbing\n"
	"  perf script | wakechain collapse --view offcpu\n"
	"      off-CPU stacks from perf's scheduler events\n\n"
	"Overhead: none on the traced programs. It needs no privileges, and up to about 32 bytes of "
	"memory an event, plus the lines.";

enum {
	OPTION_UNIT = 0x100,
	OPTION_JOIN_RETRIES,
};

static const struct argp_option argp_options[] = {
	{ "unit", OPTION_UNIT, "us|ns", 0, "The unit of the values (default: us)", 0 },
	{ "join-retries", OPTION_JOIN_RETRIES, NULL, 0,
	  "Take sleeps that time out and are tried again as one wait, as explain does", 0 },
	{ 0 },
};

struct options {
	const char *path;
	struct chain_options chain;
	struct filter filter;
	struct load_options load;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->chain;
		state->child_inputs[1] = &options->filter;
		state->child_inputs[2] = &options->load;
		break;
	case OPTION_UNIT:
		if (strcmp(argument, "us") != 0 && strcmp(argument, "ns") != 0)
			argp_error(state, "--unit takes us or ns, not '%s'", argument);
		options->chain.unit_ns = argument[0] == 'u' ? NS_PER_US : 1;
		break;
	case OPTION_JOIN_RETRIES:
		options->load.joins_retries = true;
		break;
	case ARGP_KEY_ARG:
		program_take_file(state, argument, &options->path);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void print_lines(const struct trace *trace, const struct options *options)
{
	struct chains *chains = chains_build(trace, &options->chain);
	size_t written = folded_write(stdout, chains, options->chain.unit_ns);
	fflush(stdout);
	load_print_notes(trace);
	AUTO_FREE char *shortened = chains_budget_note(chains);
	if (shortened)
		program_note("%s", shortened);
	if (!chains->lines.count) {
		AUTO_FREE char *why = chains_why_empty(trace, &options->chain);
		program_note("no lines: %s", why);
	} else if (!written && !ferror(stdout)) {
		program_note("no lines: each is under a microsecond; try --unit ns");
	}
	chains_destroy(chains);
}

static int print_counted(const struct loaded *loaded, const struct options *options)
{
	struct error err;
	if (counted_check_options(loaded, &options->chain, &err)) {
		program_fail(&err);
		return STATUS_USAGE;
	}
	size_t written =
		counted_write(stdout, &loaded->profile, &options->filter, options->chain.unit_ns);
	fflush(stdout);
	if (loaded->note)
		program_note("%s", loaded->note);
	program_note("%s holds %s, and no scheduler events, so %s", loaded->name, loaded->holds,
		     written || ferror(stdout) ? "these lines are not wake chains"
					       : "only its stacks can pass the filters; none does");
	return program_finish(STATUS_DONE);
}

static int collapse(const struct options *options)
{
	const char *path = options->path;
	bool unasked = !path && input_stdin_has_data();
	if (!path)
		path = unasked ? "-" : DEFAULT_CAPTURE;

	struct error err;
	CLEANUP(loaded_deinit) struct loaded loaded;
	if (load_any(&loaded, path, &options->load, &err)) {
		program_fail(&err);
		if (unasked && access(DEFAULT_CAPTURE, F_OK) == 0)
			program_note("standard input was read as it is a pipe or a file; for the "
				     "capture here, run: wakechain collapse " DEFAULT_CAPTURE);
		return STATUS_FAILED;
	}
	if (!loaded.trace)
		return print_counted(&loaded, options);
	print_lines(loaded.trace, options);
	return program_finish(STATUS_DONE);
}

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));

	const struct argp_child children[] = {
		{ .argp = &chain_argp },
		{ .argp = &filter_argp, .group = 1 },
		{ .argp = &load_argp, .group = 2 },
		{ 0 },
	};
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "[FILE]",
				   .doc = doc,
				   .children = children };
	struct options options = { .chain = { .unit_ns = NS_PER_US, .filter = &options.filter },
				   .load.no_folded_lines = true };
	program_parse("collapse", &argp, argc, argv, &options);
	chain_options_prepare_load(&options.chain, &options.load);
	int status = collapse(&options);
	filter_deinit(&options.filter);
	return status;
}
