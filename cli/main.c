/* wakechain: runs the program behind a verb. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/program.h"
#include "cli/verbs.h"

static void print_help(FILE *out)
{
	fputs("Usage: wakechain VERB [OPTION...] [ARGUMENT...]\n"
	      "Show why a program is waiting, and what is at the end of the chain.\n",
	      out);
	verbs_print(out);
	fputs("\n`wakechain help VERB` shows a verb's options, and `wakechain --version` the\n"
	      "release. Recording needs root; reading does not.\n"
	      "\nExamples:\n"
	      "  sudo wakechain run -- make -j8\n"
	      "      explain a command's wall time, and draw wakechain.html\n"
	      "  sudo wakechain run -p 812 -d 5\n"
	      "      the same for five seconds of a running server\n"
	      "  wakechain collapse | flamegraph.pl --colors=chain --countname=us >chains.svg\n"
	      "      draw the last capture with FlameGraph\n",
	      out);
}

/* `arguments[0]` is replaced; the rest go to the verb. */
static int run_verb(const struct verb *verb, char **arguments)
{
	struct error err;
	AUTO_FREE char *path = program_sibling(verb->name, &err);
	if (!path)
		return program_fail(&err);
	arguments[0] = path;
	execv(path, arguments);
	program_note("cannot run %s: %s", path, strerror(errno));
	return STATUS_FAILED;
}

static int run_named_verb(const char *name, char **arguments)
{
	const struct verb *verb = verb_find(name);
	if (verb)
		return run_verb(verb, arguments);
	verb = verb_nearest(name);
	if (verb)
		program_note("'%s' is not a verb; did you mean `wakechain %s`?", name, verb->name);
	else if (*name == '-')
		program_note(
			"'%s' comes before any verb; write `wakechain VERB [OPTION...]`, or see `wakechain --help`",
			name);
	else
		program_note("'%s' is not a verb; `wakechain --help` lists them", name);
	return STATUS_USAGE;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h") ||
	       !strcmp(word, "-?");
}

int main(int argc, char **argv)
{
	const struct verb *replacement = argc ? verb_replacing(argv[0]) : NULL;
	if (replacement)
		return run_verb(replacement, argv);
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}

	const char *word = argv[1];
	if (!strcmp(word, "--version") || !strcmp(word, "-V") || !strcmp(word, "version"))
		puts("wakechain " WAKECHAIN_VERSION);
	else if (!asks_for_help(word))
		return run_named_verb(word, argv + 1);
	else if (argc > 2 && !asks_for_help(argv[2]))
		return run_named_verb(argv[2], (char *[]){ NULL, "--help", NULL });
	else
		print_help(stdout);
	return program_finish(STATUS_DONE);
}
