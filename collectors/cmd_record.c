/* wakechain record: a recording session with a capture file as its sink. */
#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/pass_fd.h"
#include "base/program.h"
#include "base/text.h"
#include "capture/writer.h"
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
	KEY_CGROUP = 256,
	KEY_NO_FOLLOW,
	KEY_AS_ROOT,
	KEY_RING_SIZE,
	KEY_PREEMPT_STACKS,
	KEY_ARGS,
	KEY_NO_ARGS,
	KEY_NO_REQUESTS,
	KEY_NATIVE,
	KEY_GOROUTINES,
	KEY_PASS_TO,

	DEFAULT_SAMPLE_HZ = 199,
	HIGHEST_SAMPLE_HZ = 10000,
	LARGEST_RING_SIZE = 1 << 30,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "What to trace, if not a COMMAND:", 1 },
	{ "pid", 'p', "PID[,PID...]", 0, "These processes", 1 },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "This cgroup (v2) and those below it", 1 },
	{ "all", 'a', NULL, 0, "The whole machine", 1 },
	{ NULL, 0, NULL, 0, "How to record:", 2 },
	{ "output", 'o', "FILE", 0, "The capture (default " DEFAULT_CAPTURE "; - for a pipe)", 2 },
	{ "duration", 'd', "SECONDS", 0, "Stop recording after this long", 2 },
	{ "frequency", 'F', "HZ", 0, "CPU samples a second (default 199; 0 for none)", 2 },
	{ "no-follow", KEY_NO_FOLLOW, NULL, 0, "Do not trace wakers outside the target", 2 },
	{ "args", KEY_ARGS, NULL, 0,
	  "Keep all arguments of processes, and not only titles and file names", 2 },
	{ "no-args", KEY_NO_ARGS, NULL, 0, "Keep no argument or title", 2 },
	{ "no-requests", KEY_NO_REQUESTS, NULL, 0, "Do not watch the target's sockets", 2 },
	{ "native", KEY_NATIVE, NULL, 0, "Do not read the frames of interpreted code", 2 },
	{ "goroutines", KEY_GOROUTINES, NULL, 0, "Follow Go's goroutines, at some cost", 2 },
	{ "as-root", KEY_AS_ROOT, NULL, 0, "Under sudo, run COMMAND as root", 2 },
	{ "ring-size", KEY_RING_SIZE, "SIZE", 0, "Size of each CPU's kernel buffer, as 16M", 2 },
	{ "preempt-stacks", KEY_PREEMPT_STACKS, NULL, 0,
	  "Take user stacks also where a thread is preempted in its own code", 2 },
	{ "pass-to", KEY_PASS_TO, "SOCKET", OPTION_HIDDEN, "Send the open capture to `run`", 2 },
	{ 0 },
};

struct recorder {
	struct live_options common;
	struct session_options session;
	bool all;
	int run_socket; /* This is -1 unless `run` has started the recorder. */
	const struct lifecycle *life;
	struct capture_writer *writer;
};

static size_t parse_ring_size(struct argp_state *state, const char *text)
{
	uint64_t wanted = 0, size = sysconf(_SC_PAGESIZE);
	if (!text_to_size(text, &wanted) || !wanted || wanted > LARGEST_RING_SIZE)
		argp_error(state, "'%s' is not a size up to 1G, as 16M", text);
	while (size < wanted)
		size *= 2;
	return size;
}

static uint32_t parse_frequency(struct argp_state *state, const char *text)
{
	uint64_t hz = 0;
	if (!text_to_u64(text, &hz) || hz > HIGHEST_SAMPLE_HZ)
		argp_error(state, "'%s' is not a frequency from 0 to %d", text, HIGHEST_SAMPLE_HZ);
	return hz;
}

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
	const struct live_options *common = &recorder->common;
	int targets = !!common->command + !!common->target.pids.count + !!common->target.cgroup +
		      recorder->all;
	if (targets != 1 || (common->command && !*common->command))
		argp_error(state, "give one target: -- COMMAND, -p PID, --cgroup PATH or -a");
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
	switch (key) {
	case 'p':
		live_parse_ids(state, argument, &recorder->common.target.pids);
		return 0;
	case KEY_CGROUP:
		recorder->common.target.cgroup = argument;
		return 0;
	case 'a':
		recorder->all = true;
		return 0;
	case 'o':
		recorder->common.output = argument;
		return 0;
	case 'd':
		recorder->common.duration_ns = live_parse_seconds(state, argument);
		return 0;
	case 'F':
		recorder->session.sample_hz = parse_frequency(state, argument);
		return 0;
	case KEY_NO_FOLLOW:
		recorder->session.follow = false;
		return 0;
	case KEY_GOROUTINES:
		recorder->session.goroutines = true;
		return 0;
	case KEY_NATIVE:
		recorder->session.native = true;
		return 0;
	case KEY_NO_REQUESTS:
		recorder->session.requests = false;
		return 0;
	case KEY_ARGS:
	case KEY_NO_ARGS:
		recorder->session.arguments = key == KEY_ARGS ? ARGUMENTS_ALL : ARGUMENTS_NONE;
		return 0;
	case KEY_AS_ROOT:
		recorder->common.as_root = true;
		return 0;
	case KEY_RING_SIZE:
		recorder->session.ring_size = parse_ring_size(state, argument);
		return 0;
	case KEY_PREEMPT_STACKS:
		recorder->session.preempt_stacks = true;
		return 0;
	case KEY_PASS_TO:
		recorder->run_socket = parse_socket(state, argument);
		return 0;
	case ARGP_KEY_ARG:
		argp_error(state, "unexpected '%s': put -- before a command", argument);
		return 0;
	case ARGP_KEY_END:
		check_options(state, recorder);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Only the name of a command: its arguments may be secret. */
static const char *describe_target(const struct live_options *common, struct buf *text)
{
	if (common->command)
		buf_add_string(text, basename(common->command[0]));
	else if (common->target.cgroup)
		buf_printf(text, "cgroup %s", common->target.cgroup);
	else if (!common->target.pids.count)
		buf_add_string(text, "the whole machine");
	vec_foreach (pid, &common->target.pids)
		buf_printf(text, pid == common->target.pids.items ? "pid %d" : ",%d", *pid);
	return buf_string(text);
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
	*sink = (struct record_sink){ .write = write_record, .context = recorder->writer };
	return recorder->writer ? 0 : -1;
}

static int begun(void *tool, struct error *err)
{
	const struct recorder *recorder = tool;
	if (recorder->run_socket >= 0 &&
	    pass_fd_send(recorder->run_socket, output_fd(recorder->life->output)) < 0)
		return error_errno(err, "cannot pass the capture to `wakechain run`");
	if (!recorder->common.command && !recorder->common.duration_ns)
		program_note("recording %s; Ctrl-C ends it", recorder->session.description);
	return 0;
}

static int end(void *tool, const struct session_totals *session, __attribute__((unused)) bool last,
	       __attribute__((unused)) struct error *err)
{
	const struct recorder *recorder = tool;
	const struct capture_end *totals = &session->counts;
	/* Another recording may have renamed this one meanwhile. */
	AUTO_FREE char *path =
		output_find(recorder->common.output, output_fd(recorder->life->output));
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
	static const struct argp argp = { option_table, parse_option, "[-- COMMAND...]",
					  .doc = doc };
	static const struct recording_steps steps = { true, begin, begun, end };
	struct recorder recorder = {
		.common = { .output = DEFAULT_CAPTURE, .target.children = true },
		.session = { .wakes = true,
			     .follow = true,
			     .objects = true,
			     .culprits = true,
			     .requests = true,
			     .kernel_stacks = true,
			     .user_stacks = true,
			     .sample_hz = DEFAULT_SAMPLE_HZ },
		.run_socket = -1,
	};
	live_parse("record", &argp, argc, argv, &recorder.common, &recorder);
	CLEANUP(buf_deinit) struct buf description = { 0 };
	recorder.session.description = describe_target(&recorder.common, &description);
	int status = recording_run(&steps, &recorder, &recorder.common, &recorder.session);
	capture_writer_destroy(recorder.writer);
	return status;
}
