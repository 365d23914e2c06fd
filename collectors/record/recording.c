#include "collectors/record/recording.h"

#include "base/program.h"

struct recording {
	const struct recording_steps *steps;
	void *tool;
	struct live_options *options;
	struct session_options *session_options;
	struct lifecycle life;
	struct session *session;
	struct record_sink sink;
};

static int begin_session(struct recording *recording, struct error *err)
{
	recording->session = session_create(recording->session_options, err);
	if (!recording->session ||
	    recording->steps->begin(recording->tool, &recording->life, &recording->sink, err) < 0)
		return -1;
	return session_start(recording->session, recording->sink, err);
}

static int start(struct recording *recording, struct error *err)
{
	const struct live_options *options = recording->options;
	struct lifecycle_options life = { options->command, options->as_root, options->output,
					  recording->steps->writes_capture };
	if (lifecycle_init(&recording->life, &life, err) < 0)
		return -1;
	recording->session_options->target = &options->target;
	recording->session_options->command = command_pid(recording->life.command);
	return begin_session(recording, err);
}

static void note_troubles(const struct mapped_files_troubles *troubles)
{
	if (*troubles->copy_failure.message)
		program_note("%s; frames in that file may lack names",
			     troubles->copy_failure.message);
	if (troubles->unopened)
		program_note(
			"too many open files: stacks end at %s of the target's programs and libraries; raise the hard limit with `ulimit -n`",
			text_count(troubles->unopened).text);
}

static int run_session(struct recording *recording, bool *last, struct error *err)
{
	struct session_totals totals;
	if (session_run(recording->session, recording->life.stop, err) < 0 ||
	    session_finish(recording->session, &totals, err) < 0)
		return -1;
	if (session_doubts_kernel_stacks(recording->session))
		program_note(
			"a remembered kernel stack failed its check: some kernel frames may be wrong; please report this, with `uname -a`");
	struct mapped_files_troubles troubles;
	session_destroy(recording->session, &troubles);
	note_troubles(&troubles);
	recording->session = NULL;
	*last = !recording->sink.full || !*recording->sink.full ||
		stop_requested(recording->life.stop);
	return recording->steps->end(recording->tool, &totals, *last, err);
}

static int run_sessions(struct recording *recording, struct error *err)
{
	for (;;) {
		bool last;
		if (run_session(recording, &last, err) < 0)
			return -1;
		if (last || (recording->steps->pause &&
			     !recording->steps->pause(recording->tool, &recording->life)))
			return 0;
		if (recording->session_options->command) {
			/* The command is running, so the next session takes it by its pid. */
			vec_push(&recording->options->target.pids,
				 recording->session_options->command);
			recording->options->target.children = true;
			recording->session_options->command = 0;
		}
		if (begin_session(recording, err) < 0)
			return -1;
	}
}

static int record(struct recording *recording)
{
	struct error err;
	if (start(recording, &err) < 0)
		return lifecycle_fail(&recording->life, &err);
	stop_after(recording->life.stop, recording->options->duration_ns);
	int status = lifecycle_begin(&recording->life);
	if (status != STATUS_DONE)
		return status;
	if ((recording->steps->begun && recording->steps->begun(recording->tool, &err) < 0) ||
	    run_sessions(recording, &err) < 0)
		return lifecycle_fail(&recording->life, &err);
	return STATUS_DONE;
}

int recording_run(const struct recording_steps *steps, void *tool, struct live_options *options,
		  struct session_options *session)
{
	struct recording recording = { steps, tool, options, .session_options = session };
	int status = record(&recording);
	session_destroy(recording.session, &(struct mapped_files_troubles){ 0 });
	status = lifecycle_finish(&recording.life, status);
	target_options_deinit(&options->target);
	return status;
}
