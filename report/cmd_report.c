/* wakechain report: a capture, perf text or folded lines to an HTML page or an SVG flame graph. */
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/program.h"
#include "base/text.h"
#include "collapse/counted_stacks.h"
#include "report/arguments.h"
#include "report/picture/folded_picture.h"
#include "report/picture/trace_picture.h"

static const char doc[] =
	"Draw wake chains as an HTML page or an SVG flame graph.\v"
	"FILE is a capture, the output of perf, ftrace, bpftrace or bcc, or folded lines from any tool; plain, gzip "
	"or zstd. It is " DEFAULT_CAPTURE " when left out, and - for standard input.\n\n"
	"OUT.html is one file that needs no network: the explanation, a timeline, waterfalls of "
	"the worst cases, who waits for whom, and a flame graph with every view. There --view and --full only "
	"choose how it opens. OUT.svg is a flame graph of one view, with zoom and search. Stacks are brief unless "
	"--full is given, and idle waits are set aside unless --keep-idle is.\n\n"
	"Examples:\n"
	"  wakechain report -o wakechain.html\n"
	"      the page for " DEFAULT_CAPTURE "\n"
	"  wakechain report db.data --thread postgres --min 10ms -o slow.svg\n"
	"      a flame graph of one program's long waits\n"
	"  wakechain report profile.folded -o profile.html\n"
	"      the page for another tool's folded lines\n\n"
	"Overhead: none on the traced programs; it only reads a file.";

enum {
	LARGE_DOCUMENT_SIZE = 200 << 20
};

enum {
	OPTION_FULL = 0x100,
	OPTION_UNIT,
};

static const struct argp_option argp_options[] = {
	{ "output", 'o', "OUT", 0, "Write OUT.html or OUT.svg; - is a page on standard output", 0 },
	{ "full", OPTION_FULL, NULL, 0, "Draw whole stacks, with those of wakes", 0 },
	{ "unit", OPTION_UNIT, "us|ns", 0, "Show the values of folded lines as times in this unit",
	  0 },
	{ 0 },
};

struct options {
	struct report_arguments shared;
	struct picture_options picture;
};

static void choose_format(struct options *options, const char *path, struct argp_state *state)
{
	const char *ending = strrchr(path, '.') ?: "";
	options->picture.svg = !strcasecmp(ending, ".svg");
	if (!options->picture.svg && strcasecmp(ending, ".html") != 0 &&
	    strcasecmp(ending, ".htm") != 0 && strcmp(path, "-") != 0 &&
	    !text_starts_with(path, "/dev/"))
		argp_error(state, "-o takes a name that ends in .html or .svg, not '%s'", path);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	if (key == OPTION_FULL) {
		options->shared.chain.brief = false;
		return 0;
	}
	if (key == OPTION_UNIT) {
		if (strcmp(text, "us") != 0 && strcmp(text, "ns") != 0)
			argp_error(state, "--unit takes us or ns, not '%s'", text);
		options->picture.unit_ns = text[0] == 'u' ? NS_PER_US : 1;
		return 0;
	}
	if (key == ARGP_KEY_INIT)
		state->child_inputs[REPORT_CHILD_COUNT] = &options->picture.explain;
	if (key == 'o')
		choose_format(options, text, state);
	return report_parse_argument(&options->shared, key, text, state);
}

static int draw_folded(struct picture *picture, const struct loaded *loaded,
		       const struct options *options)
{
	struct error err;
	if (counted_check_options(loaded, &options->picture.chain, &err)) {
		program_fail(&err);
		return STATUS_USAGE;
	}
	struct picture_options chosen = options->picture;
	chosen.unit_ns = loaded->profile.unit_ns ?: chosen.unit_ns;
	if (loaded->note)
		program_note("%s", loaded->note);
	folded_picture_draw(picture, &loaded->profile, basename(loaded->name), &chosen);
	if (!picture->has_lines)
		program_note("nothing to show: %s", loaded->profile.total > 0
							    ? "no line passes the filters"
							    : "every value is 0");
	return STATUS_DONE;
}

static void draw_trace(struct picture *picture, const struct trace *trace,
		       const struct options *options)
{
	trace_picture_draw(picture, trace, &options->picture);
	load_print_notes(trace);
	if (picture->budget_note)
		program_note("%s", picture->budget_note);
	if (!picture->has_lines)
		report_note_empty(trace, &options->picture.chain);
}

static int draw(struct picture *picture, const struct options *options)
{
	struct error err;
	CLEANUP(loaded_deinit) struct loaded loaded;
	if (load_any(&loaded, options->shared.path, &options->shared.load, &err))
		return program_fail(&err);
	if (!loaded.trace)
		return draw_folded(picture, &loaded, options);
	draw_trace(picture, loaded.trace, options);
	return STATUS_DONE;
}

static int save(const struct buf *document, const char *path)
{
	struct error err;
	struct output *output = output_open(path, 0666, &err);
	if (!output)
		return program_fail(&err);
	if (document->size > LARGE_DOCUMENT_SIZE)
		program_note(
			"warning: a browser may not open %s of %s; narrow it with --thread or --match",
			path, text_bytes(document->size).text);
	fwrite(document->data, 1, document->size, output_stream(output));
	return output_commit(output, &err) ? program_fail(&err) : STATUS_DONE;
}

int main(int argc, char **argv)
{
	const struct argp_child children[] = { REPORT_CHILDREN, { .argp = &explain_argp }, { 0 } };
	const struct argp argp = { .options = argp_options,
				   .parser = parse_option,
				   .args_doc = "[FILE] -o OUT",
				   .doc = doc,
				   .children = children };
	struct options options = { .shared = { .chain.brief = true, .load.explains = true } };
	program_parse("report", &argp, argc, argv, &options);
	options.picture.chain = options.shared.chain;
	options.picture.explain.requests = options.shared.chain.view == VIEW_REQUEST;
	options.picture.explain.filter = &options.shared.filter;
	options.picture.explain.lines = options.shared.load.lines;
	options.picture.explain.path = options.shared.path;

	CLEANUP(picture_deinit) struct picture picture = { 0 };
	int status = draw(&picture, &options);
	filter_deinit(&options.shared.filter);
	return status == STATUS_DONE ? save(&picture.document, options.shared.output_path) : status;
}
