/* wakechain record: a recording session with a capture file as its sink. */
#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/pass_fd.h"
#include "base/program.h"
#include "base/text.h"
#include "capture/writer.h"
#include "collectors/record/arguments.h"
#include "collectors/record/recording.h"

static const char doc[] =
	"Record why a program's threads wait, and who wakes them.\v"
	"Writes every switch and wake of the target and its children, with kernel and user stacks, "
	"and CPU samples. User stacks need no frame pointers. A thread outside the target that wakes "
	"a traced one is followed, to explain that wait. Recording ends with the target, after -d, or "
	"on Ctrl-C or SIGTERM. Once it has begun, an earlier capture is renamed to FILE.old.\n\n"
	"With COMMAND the exit status is the command's, or 125 if recording failed, 126 if it could "
	"not be run and 127 if it was not found; -d stops recording and then waits for it. Under sudo "
	"it runs as the invoking user, who also owns the capture.\n\n"
	"Examples:\n"
	"  sudo wakechain record -- make -j8\n"
	"      record a command from start to end\n"
	"  sudo wakechain record -p 812 -d 5\n"
	"      record a server and its children for five seconds\n"
	"  sudo wakechain record -a -d 1 -o all.data\n"
	"      record the whole machine\n\n"
	"Overhead: one or two microseconds for each switch and wake of a traced thread, a few more the "
	"first time that a stack is seen, and under half a microsecond for the switches of other "
	"threads.";

enum {
	KEY_PASS_TO = 0x200
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "The capture (default " DEFAULT_CAPTURE "; - for a pipe)", 0 },
	{ "pass-to", KEY_PASS_TO, "SOCKET", OPTION_HIDDEN, "Send the open capture to `run`", 0 },
	{ 0 },
};

struct recorder {
	struct recorder_arguments arguments;
	int run_socket; /* This is -1 unless `run` has started the recorder. */
	const struct lifecycle *life;
	struct capture_writer *writer;
};

/* The traced command must not inherit the socket. */
static int parse_socket(struct argp_state *state, const char *text)
{
	uint64_t fd = 0;
	if (!text_to_u64(text, &fd) || fd > INT_MAX || fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0)
		argp_error(state, "'%s' is not an open descriptor", text);
	return (int)fd;
}

static void check_options(struct argp_state *state, const struct recorder *recorder)
{
	const struct live_options *common = &recorder->arguments.common;
	if (strcmp(common->output, "-") != 0)
		return;
	if (common->command)
		argp_error(state, "standard output is the command's: give -o a file");
	if (isatty(STDOUT_FILENO))
		argp_error(state, "a capture is binary: give -o a file, or send it into a pipe");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct recorder *recorder = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &recorder->arguments;
	else if (key == 'o')
		recorder->arguments.common.output = argument;
	else if (key == KEY_PASS_TO)
		recorder->run_socket = parse_socket(state, argument);
	else if (key == ARGP_KEY_END)
		check_options(state, recorder);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int write_record(void *writer, const struct capture_record *record, struct error *err)
{
	bool due = record->type == CAPTURE_INFO || record->type == CAPTURE_PROGRESS ||
		   record->type == CAPTURE_END;
	if (capture_write(writer, record, err) == 0 && (!due || capture_flush(writer, err) == 0))
		return 0;
	return error_set(err, "%s; recording has stopped, and what was written can be read",
			 err->message);
}

static int begin(void *tool, const struct lifecycle *life, struct record_sink *sink,
		 struct error *err)
{
	struct recorder *recorder = tool;
	recorder->life = life;
	recorder->writer =
		capture_writer_create(output_fd(life->output), life->output_name, false, err);
	if (!recorder->writer)
		return -1;
	capture_writer_use_threads(recorder->writer);
	*sink = (struct record_sink){ .write = write_record, .context = recorder->writer };
	return 0;
}

static int begun(void *tool, struct error *err)
{
	const struct recorder *recorder = tool;
	if (recorder->run_socket >= 0 &&
	    pass_fd_send(recorder->run_socket, output_fd(recorder->life->output)) < 0)
		return error_errno(err, "cannot pass the capture to `wakechain run`");
	if (!recorder->arguments.common.command && !recorder->arguments.common.duration_ns)
		program_note("recording %s; Ctrl-C ends it",
			     recorder->arguments.session.description);
	return 0;
}

static int end(void *tool, const struct session_totals *session, __attribute__((unused)) bool last,
	       __attribute__((unused)) struct error *err)
{
	const struct recorder *recorder = tool;
	const struct capture_end *totals = &session->counts;
	/* Another recording may have renamed this one meanwhile. */
	AUTO_FREE char *path =
		output_find(recorder->arguments.common.output, output_fd(recorder->life->output));
	CLEANUP(buf_deinit) struct buf line = { 0 };
	buf_printf(&line, "%s events, %s in %s, %s lost", text_count(totals->events).text,
		   text_bytes(capture_written_size(recorder->writer)).text,
		   path ?: recorder->life->output_name, text_count(totals->lost_events).text);
	if (totals->lost_stacks)
		buf_printf(&line, ", %s stacks given up", text_count(totals->lost_stacks).text);
	if (totals->lost_mappings)
		buf_printf(&line, ", %s mappings missed", text_count(totals->lost_mappings).text);
	if (totals->user_stacks) {
		/* Rounded down, so that 100% means all. */
		uint64_t share = totals->whole_user_stacks * 1000 / totals->user_stacks;
		buf_printf(&line, ", %.1f%% of user stacks whole", (double)share / 10);
	}
	if (session->skipped_runs)
		buf_printf(&line, "; the kernel skipped %s of the lost events",
			   text_count(session->skipped_runs).text);
	if (totals->lost_events > session->skipped_runs || totals->lost_stacks)
		buf_add_string(&line, "; try a larger --ring-size");
	program_note("%s", buf_string(&line));
	return 0;
}

int main(int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &record_argp }, { 0 } };
	static const struct argp argp = { option_table, parse_option, "[-- COMMAND...]", doc,
					  .children = children };
	static const struct recording_steps steps = { true, begin, begun, end, NULL };
	struct recorder recorder = { .arguments.common.output = DEFAULT_CAPTURE, .run_socket = -1 };
	struct recorder_arguments *arguments = &recorder.arguments;
	live_parse("record", &argp, argc, argv, &arguments->common, &recorder);
	CLEANUP(buf_deinit) struct buf description = { 0 };
	recorder_arguments_describe(arguments, &description);
	int status = recording_run(&steps, &recorder, &arguments->common, &arguments->session);
	capture_writer_destroy(recorder.writer);
	return status;
}
