/* wakechain export: a capture or perf text in the formats of Perfetto and pprof. */
#include "base/alloc.h"
#include "base/gzip_stream.h"
#include "base/output.h"
#include "base/program.h"
#include "base/text.h"
#include "report/arguments.h"
#include "report/export/perfetto.h"
#include "report/export/pprof.h"

static const char doc[] =
	"Write a trace for Perfetto, or a profile for pprof.\v"
	"FILE is a capture or the text of `perf script`; plain, gzip or zstd. It is " DEFAULT_CAPTURE
	" when left out, and - for standard input.\n\n"
	"perfetto is Chrome trace JSON: a track for each thread, an arrow for each wake, requests, and the "
	"critical path of the recorded command, or else of the thread that waited longest. pprof is "
	"a gzipped profile of one view, with thread and host labels, which Pyroscope and Parca take "
	"too.\n\n"
	"Examples:\n"
	"  wakechain export --format perfetto --from 1 --to 1.5 -o trace.json\n"
	"      half a second of " DEFAULT_CAPTURE ", to open in Perfetto\n"
	"  wakechain export db.data --format pprof --brief -o db.pb.gz\n"
	"      wake chains for `go tool pprof`\n\n"
	"Overhead: none on the traced programs; it only reads a file.";

enum {
	OPTION_FORMAT = 0x100,
	OPTION_COMPACT,
};

static const struct argp_option argp_options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0, "perfetto or pprof", 0 },
	{ "compact", OPTION_COMPACT, NULL, 0,
	  "For perfetto: write each stack once, and refer to it by number", 0 },
	{ "output", 'o', "OUT", 0,
	  "The file to write, gzipped if it ends in .gz; - is standard output", 0 },
	{ 0 },
};

struct outcome {
	bool has_lines;
	char *budget_note; /* or NULL; the caller frees it */
};

struct options {
	struct report_arguments shared;
	bool compact;
	struct outcome (*write)(FILE *out, const struct trace *trace,
				const struct options *options);
};

static struct outcome write_pprof(FILE *out, const struct trace *trace,
				  const struct options *options)
{
	struct chains *chains = chains_build(trace, &options->shared.chain);
	pprof_write(out, trace, chains, options->shared.chain.view);
	struct outcome outcome = { chains->lines.count > 0, chains_budget_note(chains) };
	chains_destroy(chains);
	return outcome;
}

static struct outcome write_perfetto(FILE *out, const struct trace *trace,
				     const struct options *options)
{
	return (struct outcome){ .has_lines = perfetto_write(out, trace, &options->shared.chain,
							     options->compact) > 0 };
}

static void check_options(const struct options *options, struct argp_state *state)
{
	const struct chain_options *chain = &options->shared.chain;
	if (!options->write)
		argp_error(state, "choose --format perfetto or --format pprof");
	if (options->write == write_perfetto &&
	    ((chain->view != VIEW_CHAIN && chain->view != VIEW_REQUEST) || chain->depth ||
	     chain->keep_repeats))
		argp_error(
			state,
			"--view, --depth and --keep-repeats apply to --format pprof only, but for --view request");
	if (options->write == write_perfetto && chain->budget_bytes)
		argp_error(state, "--budget applies to --format pprof only");
	if (options->write != write_perfetto && options->compact)
		argp_error(state, "--compact applies to --format perfetto only");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	if (key == OPTION_FORMAT) {
		if (strcmp(text, "perfetto") != 0 && strcmp(text, "pprof") != 0)
			argp_error(state, "--format takes perfetto or pprof, not '%s'", text);
		options->write = strcmp(text, "pprof") == 0 ? write_pprof : write_perfetto;
		return 0;
	}
	if (key == OPTION_COMPACT) {
		options->compact = true;
		return 0;
	}
	if (key == ARGP_KEY_END)
		check_options(options, state);
	return report_parse_argument(&options->shared, key, text, state);
}

static int export_trace(const struct trace *trace, const struct options *options, struct error *err)
{
	struct output *output = output_open(options->shared.output_path, 0666, err);
	if (!output)
		return -1;
	bool is_gzip =
		options->write == write_pprof || text_ends_with(options->shared.output_path, ".gz");
	FILE *out = is_gzip ? gzip_stream_open(output_stream(output)) : output_stream(output);
	struct outcome outcome = options->write(out, trace, options);
	if (is_gzip)
		fclose(out);
	AUTO_FREE char *budget_note = outcome.budget_note;
	if (output_commit(output, err))
		return -1;
	load_print_notes(trace);
	if (budget_note)
		program_note("%s", budget_note);
	if (!outcome.has_lines)
		report_note_empty(trace, &options->shared.chain);
	return 0;
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = { REPORT_CHILDREN, { 0 } };
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "[FILE] --format FORMAT -o OUT",
				   .doc = doc,
				   .children = children };
	struct options options = { 0 };
	program_parse("export", &argp, argc, argv, &options);
	options.shared.load.finds_requests |= options.write == write_perfetto;

	struct error err;
	struct trace *trace = load_trace(options.shared.path, &options.shared.load, &err);
	int status = trace ? export_trace(trace, &options, &err) : -1;
	trace_destroy(trace);
	filter_deinit(&options.shared.filter);
	return status ? program_fail(&err) : STATUS_DONE;
}
