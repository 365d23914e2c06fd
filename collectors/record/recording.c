#include "collectors/record/recording.h"

#include <signal.h>

#include "base/program.h"

struct recording {
	const struct recording_steps *steps;
	void *tool;
	struct live_options *options;
	struct session_options *session_options;
	struct command *command;
	bool released;
	struct stop *stop;
	struct session *session;
	struct record_sink sink;
};

/* The tool begins last, so that a failure to load leaves an earlier output where it is. */
static int begin_session(struct recording *recording, struct error *err)
{
	recording->session = session_create(recording->session_options, err);
	if (!recording->session ||
	    recording->steps->begin(recording->tool, &recording->sink, err) < 0)
		return -1;
	return session_start(recording->session, recording->sink, err);
}

static int start(struct recording *recording, struct error *err)
{
	const struct live_options *options = recording->options;
	if (options->command &&
	    !(recording->command = command_start(options->command, options->as_root, err)))
		return -1;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	recording->session_options->target = &options->target;
	recording->session_options->command = command_pid(recording->command);
	recording->stop = stop_create(recording->command, err);
	return recording->stop ? begin_session(recording, err) : -1;
}

static int run_session(struct recording *recording, bool *last, struct error *err)
{
	struct capture_end totals;
	if (session_run(recording->session, recording->stop, err) < 0 ||
	    session_finish(recording->session, &totals, err) < 0)
		return -1;
	if (session_doubts_kernel_stacks(recording->session))
		program_note(
			"a remembered kernel stack failed its check: some kernel frames may be wrong; please report this, with `uname -a`");
	struct error warning;
	if (session_destroy(recording->session, &warning) < 0)
		program_note("%s; frames in that file may lack names", warning.message);
	recording->session = NULL;
	*last = !recording->sink.full || !*recording->sink.full || stop_requested(recording->stop);
	return recording->steps->end(recording->tool, &totals, *last, err);
}

static int run_sessions(struct recording *recording, struct error *err)
{
	for (;;) {
		bool last;
		if (run_session(recording, &last, err) < 0)
			return -1;
		if (last)
			return 0;
		if (recording->session_options->command) {
			/* By now it is a process like any other. */
			vec_push(&recording->options->target.pids,
				 recording->session_options->command);
			recording->options->target.children = true;
			recording->session_options->command = 0;
		}
		if (begin_session(recording, err) < 0)
			return -1;
	}
}

/* Everything but the wait for the command. */
static int record(struct recording *recording)
{
	int failed = recording->options->command ? STATUS_TOOL_FAILED : STATUS_FAILED;
	struct error err;
	if (start(recording, &err) < 0) {
		program_fail(&err);
		return failed;
	}
	stop_after(recording->stop, recording->options->duration_ns);
	if (recording->command && command_release(recording->command, &err) < 0) {
		program_fail(&err);
		return command_wait(recording->command);
	}
	recording->released = recording->command;
	if (!recording->command && !recording->options->duration_ns && recording->steps->announce)
		recording->steps->announce(recording->tool);
	if (run_sessions(recording, &err) < 0) {
		program_fail(&err);
		return failed;
	}
	return STATUS_DONE;
}

int recording_run(const struct recording_steps *steps, void *tool, struct live_options *options,
		  struct session_options *session)
{
	struct recording recording = { steps, tool, options, .session_options = session };
	int status = record(&recording);
	struct error ignored;
	session_destroy(recording.session, &ignored);
	if (recording.released) {
		int command_status = stop_wait_for_command(recording.stop);
		status = status == STATUS_DONE ? command_status : status;
	}
	stop_destroy(recording.stop);
	command_destroy(recording.command);
	target_options_deinit(&options->target);
	return status;
}
