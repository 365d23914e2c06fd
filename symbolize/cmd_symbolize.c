/* wakechain symbolize: gives the frames of a capture their names. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "base/vec.h"
#include "symbolize/address_namer.h"
#include "symbolize/rewrite_capture.h"

static const char doc[] =
	"Name the frames of a capture.\v"
	"FILE is " DEFAULT_CAPTURE " when left out, and - for a pipe. It is replaced, atomically, "
	"unless -o is given. Names come from symbol tables, from debug files found by build id or "
	"debug link, and from the servers in DEBUGINFOD_URLS. A file that is not the recorded one is "
	"never used, and a name is never guessed. It needs no privileges, and can be run again when "
	"more debug files are at hand.\n\n"
	"Examples:\n"
	"  wakechain symbolize\n"
	"      name " DEFAULT_CAPTURE " in place\n"
	"  wakechain symbolize --lines -o lines.data\n"
	"      write a copy whose frames always show their source lines\n"
	"  wakechain symbolize db.data --sysroot db-root --debug-dir symbols\n"
	"      name a capture from another machine\n\n"
	"Overhead: none on the traced programs; it only reads files.";

enum {
	OPTION_SYSROOT = 256,
	OPTION_DEBUG_DIR,
	OPTION_NO_INLINE,
	OPTION_LINES,
	OPTION_ADDRESSES,
	OPTION_NAMES_NOTE_TO,
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "Write to FILE (- for a pipe), not in place", 0 },
	{ "sysroot", OPTION_SYSROOT, "DIR", 0, "Look for the recorded paths under DIR first", 0 },
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR (repeatable)",
	  0 },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0, "Leave out inlined functions", 0 },
	{ "lines", OPTION_LINES, NULL, 0, "Have every verb show source lines in frames", 0 },
	{ "names-note-to", OPTION_NAMES_NOTE_TO, "FD", OPTION_HIDDEN,
	  "Write one line on missing names there, for the caller to show later", 0 },
	{ "addresses", OPTION_ADDRESSES, NULL, 0,
	  "Read no capture; answer lines of ADDRESS, SYMBOL+0xOFFSET and PATH, separated by tabs",
	  0 },
	{ 0 },
};

struct options {
	const char *input, *output;
	bool addresses;
	uint64_t names_note_fd; /* or 0 */
	VEC(const char *) debug_dirs;
	struct symbolizer_options symbolizer;
};

static const char *checked_folder(struct argp_state *state, const char *option, const char *path)
{
	struct stat status;
	int reason = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
	if (reason)
		argp_failure(state, STATUS_FAILED, reason, "%s %s", option, path);
	return path;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case 'o':
		options->output = arg;
		return 0;
	case OPTION_SYSROOT:
		options->symbolizer.search.sysroot = checked_folder(state, "--sysroot", arg);
		return 0;
	case OPTION_DEBUG_DIR:
		vec_push(&options->debug_dirs, checked_folder(state, "--debug-dir", arg));
		return 0;
	case OPTION_NO_INLINE:
		options->symbolizer.no_inline = true;
		return 0;
	case OPTION_LINES:
		options->symbolizer.lines = true;
		return 0;
	case OPTION_NAMES_NOTE_TO:
		text_to_u64(arg, &options->names_note_fd);
		return 0;
	case OPTION_ADDRESSES:
		options->addresses = true;
		return 0;
	case ARGP_KEY_ARG:
		program_take_file(state, arg, &options->input);
		return 0;
	case ARGP_KEY_END:
		if (options->addresses && (options->input || options->output))
			argp_error(state, "--addresses reads standard input and takes no files");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int answer_addresses(const struct symbolizer_options *options)
{
	struct address_namer *namer = address_namer_create(options);
	CLEANUP(buf_deinit) struct buf answer = { 0 };
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; answer.size = 0) {
		line[strcspn(line, "\r\n")] = '\0';
		address_namer_answer(namer, line, &answer);
		if (puts(buf_string(&answer)) < 0 || fflush(stdout) != 0)
			break;
	}
	address_namer_destroy(namer);
	return STATUS_DONE;
}

static int name_capture(const struct options *options)
{
	const char *input = options->input ?: DEFAULT_CAPTURE, *output = options->output ?: input;
	struct stat status;
	if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)) {
		program_note("not writing a capture to a terminal; redirect it, or give -o FILE");
		return STATUS_USAGE;
	}
	if (!options->output && strcmp(input, "-") != 0 && stat(input, &status) == 0 &&
	    S_ISFIFO(status.st_mode)) {
		program_note("%s is a pipe and cannot be named in place; give -o FILE", input);
		return STATUS_USAGE;
	}
	struct error err;
	CLEANUP(buf_deinit) struct buf notes = { 0 };
	CLEANUP(buf_deinit) struct buf names_note = { 0 };
	int result = rewrite_capture(input, output, &options->symbolizer, &notes,
				     options->names_note_fd ? &names_note : NULL, &err);
	program_progress_end();
	if (result < 0)
		return program_fail(&err);
	for (size_t at = 0; at < notes.size; at += strlen(notes.data + at) + 1)
		program_note("%s", notes.data + at);
	if (names_note.size)
		dprintf((int)options->names_note_fd, "%s", buf_string(&names_note));
	return STATUS_DONE;
}

int main(int argc, char **argv)
{
	const struct argp argp = {
		.options = option_table, .parser = parse_option, .args_doc = "[FILE]", .doc = doc
	};
	struct options options = { .symbolizer.keeps_lines = true };
	program_parse("symbolize", &argp, argc, argv, &options);
	options.symbolizer.search.debug_dirs = options.debug_dirs.items;
	options.symbolizer.search.debug_dir_count = options.debug_dirs.count;

	int status =
		options.addresses ? answer_addresses(&options.symbolizer) : name_capture(&options);
	vec_deinit(&options.debug_dirs);
	return program_finish(status);
}
