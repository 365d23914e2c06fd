/* wakechain run: record, symbolize, explain and draw, each by its own program. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/pass_fd.h"
#include "base/program.h"
#include "base/recorder_options.h"
#include "base/text.h"
#include "base/vec.h"
#include "cli/analysis.h"
#include "cli/step.h"

#define DEFAULT_PICTURE "wakechain.html"

static const char doc[] =
	"Record, explain and draw, in one step.\v"
	"This runs record, symbolize, explain and report in turn, and keeps the capture for a closer "
	"look. Children of the target are included. Recording ends with the command, after -d, or on "
	"Ctrl-C; the other steps still follow.\n\n"
	"With COMMAND, standard output and the exit status are the command's, and the explanation goes "
	"to standard error. Under sudo only the recorder runs as root.\n\n"
	"Examples:\n"
	"  sudo wakechain run -- make -j8\n"
	"      split a build's wall time along its critical path\n"
	"  sudo wakechain run -p 812 -d 5 -o server.svg\n"
	"      rank five seconds of a server's waits, and draw a flame graph\n"
	"  sudo wakechain run --cgroup system.slice/nginx.service\n"
	"      trace a service until Ctrl-C\n\n"
	"Overhead: that of `wakechain record` while it records, which grows with the target's rate of "
	"context switches. The other steps only read files.";

enum {
	KEY_CAPTURE = FIRST_FREE_KEY,
	KEY_JSON,
	KEY_WAITS,
	KEY_KEEP_IDLE,
	KEY_NO_INLINE,
	KEY_LINES,
	KEY_THREAD,
	KEY_MATCH,
	KEY_STATE,
	KEY_MIN,
	KEY_MAX,
	KEY_FROM,
	KEY_TO,
	KEY_SLOWER_THAN,
	KEY_VIEW,

	STATUS_OWN_FAILURE = 125, /* when other statuses are the command's */
};

/* Most of these go to the steps, which check them. */
static const struct argp_option option_table[] = {
	RECORDER_OPTIONS,
	{ NULL, 0, NULL, 0, "Results:", 3 },
	{ "output", 'o', "FILE", 0,
	  "The picture: .html, .svg or .folded (default " DEFAULT_PICTURE ")", 3 },
	{ "capture", KEY_CAPTURE, "FILE", 0, "The capture (default " DEFAULT_CAPTURE ")", 3 },
	{ "json", KEY_JSON, NULL, 0, "Print the explanation as JSON", 3 },
	{ "waits", KEY_WAITS, NULL, 0, "Go by the waits of all threads, also for a command", 3 },
	{ "keep-idle", KEY_KEEP_IDLE, NULL, 0, "Count threads that only wait for work", 3 },
	{ "view", KEY_VIEW, "VIEW", 0, "What the picture shows, as request or cpu", 3 },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "Give inlined functions no frames", 3 },
	{ "lines", KEY_LINES, NULL, 0, "Add source lines to frames", 3 },
	{ NULL, 0, NULL, 0, "Which waits count, as for `wakechain explain`:", 4 },
	{ "thread", KEY_THREAD, "NAME|ID", 0, "Those of this thread", 4 },
	{ "match", KEY_MATCH, "TEXT", 0, "Those with TEXT in a frame", 4 },
	{ "state", KEY_STATE, "LETTERS", 0, "Those in these ps states", 4 },
	{ "min", KEY_MIN, "TIME", 0, "Those at least this long, as 10ms", 4 },
	{ "max", KEY_MAX, "TIME", 0, "Those at most this long", 4 },
	{ "from", KEY_FROM, "SECONDS", 0, "Only time from this far into the recording", 4 },
	{ "to", KEY_TO, "SECONDS", 0, "Only time up to this far into it", 4 },
	{ "slower-than", KEY_SLOWER_THAN, "TIME", 0,
	  "Only time inside requests that took this long", 4 },
	{ "user-stacks-only", 'U', NULL, 0, "Keep only user frames", 4 },
	{ "kernel-stacks-only", 'K', NULL, 0, "Keep only kernel frames", 4 },
	{ 0 },
};

struct options {
	struct analysis_options analysis;
	word_vec for_recorder;
	bool has_target;
	char **command;
};

static error_t pass_on(struct options *options, int key, const char *value)
{
	const struct argp_option *option = option_table;
	while (option->doc && (!option->name || option->key != key))
		option++;
	if (!option->doc)
		return ARGP_ERR_UNKNOWN;
	AUTO_FREE char *word =
		xasprintf("--%s%s%s", option->name, value ? "=" : "", value ? value : "");
	struct analysis_options *analysis = &options->analysis;
	options->has_target |= option->group == GROUP_TARGET;
	if (option->group <= GROUP_RECORDING) {
		vec_push(&options->for_recorder, xstrdup(word));
	} else if (key == KEY_NO_INLINE) {
		vec_push(&analysis->for_symbolizer, xstrdup(word));
	} else if (key == KEY_VIEW && strcmp(value ?: "", "request") != 0) {
		vec_push(&analysis->for_painter, xstrdup(word));
	} else {
		vec_push(&analysis->for_explainer, xstrdup(word));
		if (key != KEY_JSON)
			vec_push(&analysis->for_painter, xstrdup(word));
	}
	return 0;
}

static void check_options(struct options *options, const struct argp_state *state)
{
	const char *picture = options->analysis.picture;
	struct stat status;
	options->analysis.output_fd = options->command ? STDERR_FILENO : STDOUT_FILENO;
	options->analysis.folded = text_ends_with(picture, ".folded");
	if (!options->has_target && !options->command)
		argp_error(state, "say what to trace: -- COMMAND, -p PID, --cgroup PATH or -a");
	if (!options->analysis.folded && !text_ends_with(picture, ".html") &&
	    !text_ends_with(picture, ".svg"))
		argp_error(
			state,
			"-o names the picture, which must end in .html, .svg or .folded; --capture names the capture");
	if (!strcmp(options->analysis.capture, "-") ||
	    !strcmp(options->analysis.capture, picture) ||
	    (!stat(options->analysis.capture, &status) && !S_ISREG(status.st_mode)))
		argp_error(state, "--capture needs a file of its own, since it is read again");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case 'o':
		options->analysis.picture = arg;
		return 0;
	case KEY_CAPTURE:
		options->analysis.capture = arg;
		return 0;
	case ARGP_KEY_ARGS:
		options->command = state->argv + state->next;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_SUCCESS:
		check_options(options, state);
		return 0;
	default:
		return pass_on(options, key, arg);
	}
}

/* Finds out before the recording what would otherwise spoil it afterwards. */
static int check_ready(const struct options *options, struct error *err)
{
	const char *verbs[] = { "record", "symbolize", "explain",
				options->analysis.folded ? "collapse" : "report" };
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		AUTO_FREE char *path = program_sibling(verbs[i], err);
		if (!path)
			return -1;
	}
	struct output *picture = output_open(options->analysis.picture, 0666, err);
	int status = picture ? 0 : -1;
	output_discard(picture);
	return status;
}

static int record(struct options *options, int *capture_fd, struct error *err)
{
	/* The recorder inherits its end of this socket, and sends the open capture through it. */
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends))
		return error_errno(err, "cannot make a socket to the recorder");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	fcntl(ours, F_SETFD, FD_CLOEXEC);
	vec_push(&options->for_recorder, xasprintf("--pass-to=%d", theirs));
	vec_push(&options->for_recorder, xasprintf("--output=%s", options->analysis.capture));
	if (options->command)
		vec_push(&options->for_recorder, xstrdup("--"));
	for (char **word = options->command; word && *word; word++)
		vec_push(&options->for_recorder, xstrdup(*word));
	vec_push(&options->for_recorder, NULL);
	const char *const *arguments = (const char *const *)options->for_recorder.items;
	int status =
		step_run(&(struct step){ "record", arguments, .output_fd = STDOUT_FILENO }, err);
	*capture_fd = pass_fd_receive(ours);
	return status;
}

static int run(struct options *options)
{
	int own_failure = options->command ? STATUS_OWN_FAILURE : STATUS_FAILED;
	struct error err;
	AUTO_CLOSE int capture_fd = -1; /* It stays so if recording never begins. */
	int status = check_ready(options, &err) ?: analysis_check_options(&options->analysis, &err);
	if (status > 0)
		return status;
	status = status ?: record(options, &capture_fd, &err);
	if (status < 0) {
		program_fail(&err);
		return own_failure;
	}
	/* A status says little here, since a command may exit with any. */
	if (capture_fd < 0 || (status && !analysis_has_events(capture_fd)))
		return status ?: own_failure;

	int later = analysis_run(&options->analysis, capture_fd, &err);
	if (later < 0)
		program_fail(&err);
	if (status || !later)
		return status;
	return later > 128 ? later : own_failure;
}

int main(int argc, char **argv)
{
	const struct argp argp = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "-- COMMAND...\n-p PID[,PID...]\n--cgroup PATH\n-a",
		.doc = doc,
	};
	struct options options = { .analysis = { .capture = DEFAULT_CAPTURE,
						 .picture = DEFAULT_PICTURE } };
	program_parse("run", &argp, argc, argv, &options);

	int status = run(&options);
	word_vec *lists[] = { &options.for_recorder, &options.analysis.for_symbolizer,
			      &options.analysis.for_explainer, &options.analysis.for_painter };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_foreach (word, lists[i])
			free(*word);
		vec_deinit(lists[i]);
	}
	return status;
}
