/* wakechain export: a capture or perf text in the formats of Perfetto and pprof, or as CSV. */
#include "base/alloc.h"
#include "base/gzip_stream.h"
#include "base/output.h"
#include "base/program.h"
#include "base/text.h"
#include "collapse/counted_stacks.h"
#include "report/arguments.h"
#include "report/export/csv.h"
#include "report/export/perfetto.h"
#include "report/export/pprof.h"

static const char doc[] =
	"Write a trace for Perfetto, a profile for pprof, or rows for a database.\v"
	"FILE is a capture or the output of perf, ftrace, bpftrace or bcc; plain, gzip or zstd. It is " DEFAULT_CAPTURE
	" when left out, and - for standard input.\n\n"
	"perfetto is Chrome trace JSON: a track for each thread, an arrow for each wake, requests, and the "
	"critical path of the recorded command, or else of the thread that waited longest. pprof is "
	"a gzipped profile of one view, with thread and host labels, which Pyroscope and Parca take "
	"too. csv has a row for each wait, or with --view request each request, and each of its root "
	"causes.\n\n"
	"Examples:\n"
	"  wakechain export --format perfetto --from 1 --to 1.5 -o trace.json\n"
	"      half a second of " DEFAULT_CAPTURE ", to open in Perfetto\n"
	"  wakechain export db.data --format pprof --brief -o db.pb.gz\n"
	"      wake chains for `go tool pprof`\n"
	"  wakechain export --format csv --min 1ms -o waits.csv\n"
	"      the longer waits, for DuckDB, ClickHouse or a spreadsheet\n\n"
	"Overhead: none on the traced programs; it only reads a file.";

enum {
	OPTION_FORMAT = 0x100,
	OPTION_COMPACT,
	OPTION_MAX_SAMPLES,
	OPTION_KEEP_IDLE,
};

static const struct argp_option argp_options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0, "perfetto, pprof or csv", 0 },
	{ "compact", OPTION_COMPACT, NULL, 0,
	  "For perfetto: write each stack once, and refer to it by number", 0 },
	{ "max-samples", OPTION_MAX_SAMPLES, "N", 0,
	  "For pprof: sum the lightest into [other], to leave at most so many", 0 },
	{ "keep-idle", OPTION_KEEP_IDLE, NULL, 0, "For csv: give idle waits rows too", 0 },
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
	bool compact, keep_idle;
	uint64_t most_samples; /* or 0 */
	struct outcome (*write)(FILE *out, const struct trace *trace,
				const struct options *options);
};

static struct outcome write_pprof(FILE *out, const struct trace *trace,
				  const struct options *options)
{
	struct chains *chains = chains_build(trace, &options->shared.chain);
	pprof_write(out, trace, chains, options->shared.chain.view, options->most_samples);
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

static struct outcome write_csv(FILE *out, const struct trace *trace, const struct options *options)
{
	struct explain_options chosen = { &options->shared.filter, options->keep_idle,
					  .requests = options->shared.chain.view == VIEW_REQUEST };
	return (struct outcome){ .has_lines = csv_write(out, trace, &chosen) > 0 };
}

static void check_options(const struct options *options, struct argp_state *state)
{
	const struct chain_options *chain = &options->shared.chain;
	if (!options->write)
		argp_error(state, "choose --format perfetto or --format pprof, or --format csv");
	if (options->write != write_pprof &&
	    ((chain->view != VIEW_CHAIN && chain->view != VIEW_REQUEST) || chain->depth ||
	     chain->keep_repeats))
		argp_error(
			state,
			"--view, --depth and --keep-repeats apply to --format pprof only, but for --view request");
	if (options->write != write_pprof && (chain->budget_bytes || options->most_samples))
		argp_error(state, "--budget and --max-samples apply to --format pprof only");
	if (options->write != write_perfetto && options->compact)
		argp_error(state, "--compact applies to --format perfetto only");
	if (options->write != write_csv && options->keep_idle)
		argp_error(state, "--keep-idle applies to --format csv only");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	if (key == OPTION_FORMAT) {
		options->write = strcmp(text, "pprof") == 0      ? write_pprof
				 : strcmp(text, "perfetto") == 0 ? write_perfetto
				 : strcmp(text, "csv") == 0      ? write_csv
								 : NULL;
		if (!options->write)
			argp_error(state, "--format takes perfetto, pprof or csv, not '%s'", text);
		return 0;
	}
	if (key == OPTION_MAX_SAMPLES) {
		if (!text_to_u64(text, &options->most_samples) || !options->most_samples)
			argp_error(state, "--max-samples takes a number from 1, not '%s'", text);
		return 0;
	}
	if (key == OPTION_COMPACT || key == OPTION_KEEP_IDLE) {
		*(key == OPTION_COMPACT ? &options->compact : &options->keep_idle) = true;
		return 0;
	}
	if (key == ARGP_KEY_END)
		check_options(options, state);
	return report_parse_argument(&options->shared, key, text, state);
}

static int check_counted(const struct loaded *loaded, const struct options *options,
			 struct error *err)
{
	if (options->write != write_pprof)
		return error_set(
			err,
			"%s holds %s, and no scheduler events, so it can only be exported with --format pprof",
			loaded->name, loaded->holds);
	return counted_check_options(loaded, &options->shared.chain, err);
}

static void print_notes(const struct loaded *loaded, const struct options *options,
			struct outcome outcome)
{
	if (loaded->trace)
		load_print_notes(loaded->trace);
	if (loaded->note || outcome.budget_note)
		program_note("%s", loaded->note ?: outcome.budget_note);
	if (!outcome.has_lines && loaded->trace)
		report_note_empty(loaded->trace, &options->shared.chain);
	else if (!outcome.has_lines)
		program_note("nothing to show: no line passes the filters");
}

static int export(const struct options *options, struct error *err)
{
	CLEANUP(loaded_deinit) struct loaded loaded;
	if (load_any(&loaded, options->shared.path, &options->shared.load, err) ||
	    (!loaded.trace && check_counted(&loaded, options, err)))
		return -1;
	struct output *output = output_open(options->shared.output_path, 0666, err);
	if (!output)
		return -1;
	bool is_gzip =
		options->write == write_pprof || text_ends_with(options->shared.output_path, ".gz");
	FILE *out = is_gzip ? gzip_stream_open(output_stream(output)) : output_stream(output);
	struct outcome outcome = { 0 };
	if (loaded.trace)
		outcome = options->write(out, loaded.trace, options);
	else
		outcome.has_lines = pprof_write_counted(
			out, &loaded.profile, &options->shared.filter, options->most_samples);
	if (is_gzip)
		fclose(out);
	int status = output_commit(output, err);
	if (!status)
		print_notes(&loaded, options, outcome);
	free(outcome.budget_note);
	return status;
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = { REPORT_CHILDREN, { 0 } };
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "[FILE] --format FORMAT -o OUT",
				   .doc = doc,
				   .children = children };
	struct options options = { .shared.load.no_folded_lines = true };
	program_parse("export", &argp, argc, argv, &options);
	options.shared.load.finds_requests |= options.write == write_perfetto;
	options.shared.load.explains |= options.write == write_csv;

	struct error err;
	int status = export(&options, &err);
	filter_deinit(&options.shared.filter);
	return status ? program_fail(&err) : STATUS_DONE;
}
