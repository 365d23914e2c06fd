#include "cli/analysis.h"

#include <fcntl.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/program.h"
#include "capture/reader.h"
#include "cli/step.h"

struct recording {
	int fd;
	char *path; /* This is where it was last seen, or NULL. */
};

static void recording_deinit(struct recording *recording)
{
	close_fd(&recording->fd);
	free(recording->path);
}

bool analysis_has_events(int capture_fd)
{
	struct error ignored;
	lseek(capture_fd, 0, SEEK_SET);
	struct input *input =
		input_open_fd(fcntl(capture_fd, F_DUPFD_CLOEXEC, 0), "the capture", &ignored);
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
static int symbolize(const struct analysis_options *options, struct recording *recording,
		     struct step step, struct error *err)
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

static int draw(const struct analysis_options *options, const struct recording *recording,
		struct step step, struct error *err)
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

/* Finds out what the recording is called by now, for messages. */
static void locate(const struct analysis_options *options, struct recording *recording)
{
	char *path = output_find(options->capture, recording->fd);
	if (!path && recording->path)
		return;
	free(recording->path);
	recording->path = path ?: xstrdup(options->capture);
}

static int analyse(const struct analysis_options *options, struct recording *recording,
		   struct error *err)
{
	int as_invoker = step_invoker_can_write(options->capture, err);
	if (as_invoker > 0)
		as_invoker = step_invoker_can_write(options->picture, err);
	if (as_invoker < 0)
		return -1;
	struct step step = { .output_fd = options->output_fd, .as_invoker = as_invoker };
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

int analysis_run(const struct analysis_options *options, int capture_fd, struct error *err)
{
	CLEANUP(recording_deinit)
	struct recording recording = { .fd = fcntl(capture_fd, F_DUPFD_CLOEXEC, 0) };
	return analyse(options, &recording, err);
}
