#include "cli/analysis.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/later_note.h"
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

/* Runs a step with the options `words`, and then those in `more`, which ends with NULL. */
static int run_with(struct step step, const word_vec *words, const char *const *more,
		    struct error *err)
{
	VEC(const char *) arguments = { 0 };
	/* Folded lines have no explanation in them, and set nothing aside. */
	vec_foreach (word, words)
		if (strcmp(step.verb, "collapse") != 0 ||
		    (strcmp(*word, "--waits") != 0 && strcmp(*word, "--keep-idle") != 0))
			vec_push(&arguments, *word);
	do
		vec_push(&arguments, *more);
	while (*more++);
	step.arguments = arguments.items;
	int status = step_run(&step, err);
	vec_deinit(&arguments);
	return status;
}

int analysis_check_options(const struct analysis_options *options, struct error *err)
{
	if (!options->for_explainer.count)
		return 0;
	return run_with((struct step){ "explain", .output_fd = STDERR_FILENO },
			&options->for_explainer, (const char *[]){ "--only-check", NULL }, err);
}

/* Runs a step whose last argument is the recording. `option` is one more for it, or NULL. */
static int run_on(const struct recording *recording, struct step step, const word_vec *words,
		  const char *option, struct error *err)
{
	const char *arguments[] = { option, "--", recording->path, NULL };
	step.input_name = recording->path;
	step.input_fd = recording->fd;
	return run_with(step, words, arguments + !option, err);
}

/* Replaces the recording, on disk and in `recording`, by a version that has names. */
static int symbolize(const struct analysis_options *options, struct recording *recording,
		     struct step step, int notes_fd, struct error *err)
{
	struct output *output = output_open(options->capture, 0600, err);
	if (!output)
		return -1;
	struct recording named = { fcntl(output_fd(output), F_DUPFD_CLOEXEC, 0), NULL };
	step.verb = "symbolize";
	step.output_fd = named.fd;
	word_vec words = { 0 };
	vec_foreach (word, &options->for_symbolizer)
		vec_push(&words, *word);
	AUTO_FREE char *notes_option = xasprintf("--names-note-to=%d", notes_fd);
	vec_push(&words, notes_option);
	int status = run_on(recording, step, &words, "--output=-", err);
	vec_deinit(&words);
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
	AUTO_FREE char *to_picture = xasprintf("--output=%s", options->picture);
	if (!options->folded)
		return run_on(recording, step, &options->for_painter, to_picture, err);

	struct output *output = output_open(options->picture, 0666, err);
	if (!output)
		return -1;
	step.output_fd = output_fd(output);
	int status = run_on(recording, step, &options->for_painter, NULL, err);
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
	AUTO_CLOSE int notes_fd = later_note_open();
	int status = symbolize(options, recording, step, notes_fd, err);
	step.verb = "explain";
	if (!status)
		status = run_on(recording, step, &options->for_explainer, NULL, err);
	AUTO_FREE char *names_note = later_note_read(notes_fd);
	if (names_note)
		program_note("%s", names_note);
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
