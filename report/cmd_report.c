/* wakechain report: a capture, perf text or folded lines to an HTML page or an SVG flame graph. */
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/program.h"
#include "base/text.h"
#include "report/arguments.h"
#include "report/picture/picture.h"

static const char doc[] =
	"Draw wake chains as an HTML page or an SVG flame graph.\v"
	"FILE is a capture, the text of `perf script`, or folded lines from any tool; plain, gzip "
	"or zstd. It is " DEFAULT_CAPTURE " when left out, and - for standard input.\n\n"
	"OUT.html is one file that needs no network: the explanation, a graph of who waits for "
	"whom, and a flame graph with every view, zoom and search. There --view and --full only "
	"choose how it opens. OUT.svg is a plain flame graph of one view. Stacks are brief unless "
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

/* The first option given that needs events, or NULL. */
static const char *option_needing_events(const struct chain_options *chain)
{
	const struct filter *filter = chain->filter;
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ chain->view != VIEW_CHAIN, "--view" },
		{ chain->depth > 0, "--depth" },
		{ chain->tid, "--tid" },
		{ chain->keep_repeats, "--keep-repeats" },
		{ filter->states[0] != '\0', "--state" },
		{ filter->min_ns > 0, "--min" },
		{ filter->has_max, "--max" },
		{ filter->has_from, "--from" },
		{ filter->has_to, "--to" },
		{ filter->frames == FILTER_USER_FRAMES, "-U" },
		{ filter->frames == FILTER_KERNEL_FRAMES, "-K" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return options[i].name;
	return NULL;
}

static int draw_folded(struct buf *document, const struct loaded *loaded,
		       const struct options *options)
{
	const char *name = loaded->name;
	const char *option = option_needing_events(&options->picture.chain);
	if (option) {
		program_note("%s holds folded lines, and %s needs a capture or perf text", name,
			     option);
		return STATUS_USAGE;
	}
	if (loaded->note)
		program_note("%s", loaded->note);
	if (!picture_of_folded(document, &loaded->profile, basename(name), &options->picture))
		program_note("nothing to show: %s", loaded->profile.total > 0
							    ? "no line passes the filters"
							    : "every value is 0");
	return STATUS_DONE;
}

static int draw_trace(struct buf *document, const struct trace *trace,
		      const struct options *options)
{
	bool has_lines = picture_of_trace(document, trace, &options->picture);
	load_print_notes(trace);
	if (!has_lines)
		report_note_empty(trace, &options->picture.chain);
	return STATUS_DONE;
}

static int draw(struct buf *document, const struct options *options)
{
	struct error err;
	CLEANUP(loaded_deinit) struct loaded loaded;
	if (load_any(&loaded, options->shared.path, &options->shared.load, &err))
		return program_fail(&err);
	return loaded.trace ? draw_trace(document, loaded.trace, options)
			    : draw_folded(document, &loaded, options);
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
	struct options options = { .shared.chain.brief = true };
	program_parse("report", &argp, argc, argv, &options);
	options.picture.chain = options.shared.chain;
	options.picture.explain.filter = &options.shared.filter;
	options.picture.explain.path = options.shared.path;

	CLEANUP(buf_deinit) struct buf document = { 0 };
	int status = draw(&document, &options);
	filter_deinit(&options.shared.filter);
	return status == STATUS_DONE ? save(&document, options.shared.output_path) : status;
}
