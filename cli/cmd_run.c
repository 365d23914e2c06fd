/* wakechain run: record, symbolize, explain and draw, each by its own program. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/pass_fd.h"
#include "base/program.h"
#include "base/text.h"
#include "base/vec.h"
#include "capture/reader.h"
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
	KEY_CAPTURE = 256,
	KEY_CGROUP,
	KEY_NO_FOLLOW,
	KEY_AS_ROOT,
	KEY_RING_SIZE,
	KEY_PREEMPT_STACKS,

	STATUS_OWN_FAILURE = 125, /* when other statuses are the command's */
};

/* All but the last two go to the recorder, which checks them. */
static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "What to trace, if not a COMMAND:", 1 },
	{ "pid", 'p', "PID[,PID...]", 0, "These processes", 1 },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "This cgroup and those below it", 1 },
	{ "all", 'a', NULL, 0, "The whole machine", 1 },
	{ NULL, 0, NULL, 0, "How to record:", 2 },
	{ "duration", 'd', "SECONDS", 0, "Stop recording after this long", 2 },
	{ "frequency", 'F', "HZ", 0, "CPU samples a second (default 199; 0 for none)", 2 },
	{ "no-follow", KEY_NO_FOLLOW, NULL, 0, "Do not trace wakers outside the target", 2 },
	{ "as-root", KEY_AS_ROOT, NULL, 0, "Under sudo, run COMMAND as root", 2 },
	{ "ring-size", KEY_RING_SIZE, "SIZE", 0, "Size of each kernel buffer, as 16M", 2 },
	{ "preempt-stacks", KEY_PREEMPT_STACKS, NULL, 0, "Take user stacks at preemptions too", 2 },
	{ NULL, 0, NULL, 0, "Results:", 3 },
	{ "output", 'o', "FILE", 0,
	  "The picture: .html, .svg or .folded (default " DEFAULT_PICTURE ")", 3 },
	{ "capture", KEY_CAPTURE, "FILE", 0, "The capture (default " DEFAULT_CAPTURE ")", 3 },
	{ 0 },
};

struct options {
	const char *capture, *picture;
	VEC(char *) for_recorder;
	bool has_target, folded;
	char **command;
};

/*
 * The recording is held by its descriptor and never opened by name, because another recording in
 * the same folder may take that name at any moment.
 */
struct recording {
	int fd;     /* This is -1 if recording never began. */
	char *path; /* Where it was last seen, or NULL. */
};

static void recording_deinit(struct recording *recording)
{
	close_fd(&recording->fd);
	free(recording->path);
}

static error_t pass_to_recorder(struct options *options, int key, const char *value)
{
	for (const struct argp_option *option = option_table; option->doc; option++) {
		if (!option->name || option->key != key)
			continue;
		vec_push(&options->for_recorder,
			 xasprintf("--%s%s%s", option->name, value ? "=" : "", value ? value : ""));
		options->has_target |= option->group == 1;
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static void check_options(struct options *options, const struct argp_state *state)
{
	const char *picture = options->picture;
	struct stat status;
	options->folded = text_ends_with(picture, ".folded");
	if (!options->has_target && !options->command)
		argp_error(state, "say what to trace: -- COMMAND, -p PID, --cgroup PATH or -a");
	if (!options->folded && !text_ends_with(picture, ".html") &&
	    !text_ends_with(picture, ".svg"))
		argp_error(
			state,
			"-o names the picture, which must end in .html, .svg or .folded; --capture names the capture");
	if (!strcmp(options->capture, "-") || !strcmp(options->capture, picture) ||
	    (!stat(options->capture, &status) && !S_ISREG(status.st_mode)))
		argp_error(state, "--capture needs a file of its own, since it is read again");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case 'o':
		options->picture = arg;
		return 0;
	case KEY_CAPTURE:
		options->capture = arg;
		return 0;
	case ARGP_KEY_ARGS:
		options->command = state->argv + state->next;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_SUCCESS:
		check_options(options, state);
		return 0;
	default:
		return pass_to_recorder(options, key, arg);
	}
}

/* Finds out before the recording what would otherwise spoil it afterwards. */
static int check_ready(const struct options *options, struct error *err)
{
	const char *verbs[] = { "record", "symbolize", "explain",
				options->folded ? "collapse" : "report" };
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		AUTO_FREE char *path = program_sibling(verbs[i], err);
		if (!path)
			return -1;
	}
	struct output *picture = output_open(options->picture, 0666, err);
	int status = picture ? 0 : -1;
	output_discard(picture);
	return status;
}

static int record(struct options *options, struct recording *recording, struct error *err)
{
	/* The recorder inherits both ends, unless one is marked to be closed. */
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends))
		return error_errno(err, "cannot make a socket to the recorder");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	fcntl(ours, F_SETFD, FD_CLOEXEC);
	vec_push(&options->for_recorder, xasprintf("--pass-to=%d", theirs));
	vec_push(&options->for_recorder, xasprintf("--output=%s", options->capture));
	if (options->command)
		vec_push(&options->for_recorder, xstrdup("--"));
	for (char **word = options->command; word && *word; word++)
		vec_push(&options->for_recorder, xstrdup(*word));
	vec_push(&options->for_recorder, NULL);
	const char *const *arguments = (const char *const *)options->for_recorder.items;
	int status =
		step_run(&(struct step){ "record", arguments, .output_fd = STDOUT_FILENO }, err);
	recording->fd = pass_fd_receive(ours);
	return status;
}

static bool has_events(const struct recording *recording)
{
	struct error ignored;
	lseek(recording->fd, 0, SEEK_SET);
	struct input *input =
		input_open_fd(fcntl(recording->fd, F_DUPFD_CLOEXEC, 0), "the capture", &ignored);
	struct capture_reader *reader = input ? capture_reader_create(input, &ignored) : NULL;
	struct capture_record event;
	bool found = false;
	while (!found && reader && capture_read(reader, &event, &ignored) > 0)
		found = event.type == CAPTURE_SWITCH || event.type == CAPTURE_SAMPLE;
	capture_reader_destroy(reader);
	input_close(input);
	return found;
}

/* Runs a step whose last argument is the recording. `output` is the value of its -o, or NULL. */
static int run_on(const struct recording *recording, struct step step, const char *output,
		  struct error *err)
{
	const char *arguments[] = { "-o", output, "--", recording->path, NULL };
	step.arguments = output ? arguments : arguments + 2;
	step.input_name = recording->path;
	step.input_fd = recording->fd;
	return step_run(&step, err);
}

/* Replaces the recording, on disk and in `recording`, by a version that has names. */
static int symbolize(const struct options *options, struct recording *recording, struct step step,
		     struct error *err)
{
	struct output *output = output_open(options->capture, 0600, err);
	if (!output)
		return -1;
	struct recording named = { fcntl(output_fd(output), F_DUPFD_CLOEXEC, 0), NULL };
	step.verb = "symbolize";
	step.output_fd = named.fd;
	int status = run_on(recording, step, "-", err);
	if (status)
		output_discard(output);
	else if (!(named.path = output_commit_over(output, recording->fd, err)))
		status = -1;
	recording_deinit(status ? &named : recording);
	if (!status)
		*recording = named;
	return status;
}

static int draw(const struct options *options, const struct recording *recording, struct step step,
		struct error *err)
{
	step.verb = options->folded ? "collapse" : "report";
	if (!options->folded)
		return run_on(recording, step, options->picture, err);

	struct output *output = output_open(options->picture, 0666, err);
	if (!output)
		return -1;
	step.output_fd = output_fd(output);
	int status = run_on(recording, step, NULL, err);
	if (!status)
		return output_commit(output, err);
	output_discard(output);
	return status;
}

static void locate(const struct options *options, struct recording *recording)
{
	char *path = output_find(options->capture, recording->fd);
	if (!path && recording->path)
		return;
	free(recording->path);
	recording->path = path ?: xstrdup(options->capture);
}

/* Returns the status of the step that failed, 0, or -1. */
static int analyse(const struct options *options, struct recording *recording, struct error *err)
{
	int as_invoker = step_invoker_can_write(options->capture, err);
	if (as_invoker > 0)
		as_invoker = step_invoker_can_write(options->picture, err);
	if (as_invoker < 0)
		return -1;
	struct step step = { .output_fd = options->command ? STDERR_FILENO : STDOUT_FILENO,
			     .as_invoker = as_invoker };
	uid_t uid;
	gid_t gid;
	if (!step.as_invoker && program_sudo_user(&uid, &gid))
		program_note(
			"staying root after the recording, since user %u cannot work in this folder",
			uid);

	locate(options, recording);
	int status = symbolize(options, recording, step, err);
	step.verb = "explain";
	if (!status)
		status = run_on(recording, step, NULL, err);
	/* The reader of the explanation may have seen enough. */
	if (!status || status == 128 + SIGPIPE)
		status = draw(options, recording, step, err);
	locate(options, recording);
	if (status)
		program_note("the capture is kept as %s", recording->path);
	else
		program_note("wrote %s; the capture is %s", options->picture, recording->path);
	return status;
}

static int run(struct options *options)
{
	int own_failure = options->command ? STATUS_OWN_FAILURE : STATUS_FAILED;
	struct error err;
	CLEANUP(recording_deinit) struct recording recording = { .fd = -1 };
	int status = check_ready(options, &err) ? -1 : record(options, &recording, &err);
	if (status < 0) {
		program_fail(&err);
		return own_failure;
	}
	/* A status says little here, since a command may exit with any. */
	if (recording.fd < 0 || (status && !has_events(&recording)))
		return status ?: own_failure;

	int later = analyse(options, &recording, &err);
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
	struct options options = { .capture = DEFAULT_CAPTURE, .picture = DEFAULT_PICTURE };
	program_parse("run", &argp, argc, argv, &options);

	int status = run(&options);
	vec_foreach (word, &options.for_recorder)
		free(*word);
	vec_deinit(&options.for_recorder);
	return status;
}
