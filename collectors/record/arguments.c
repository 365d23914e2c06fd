#include "collectors/record/arguments.h"

#include <unistd.h>

#include "base/recorder_options.h"

enum {
	DEFAULT_SAMPLE_HZ = 199,
	HIGHEST_SAMPLE_HZ = 10000,
	LARGEST_RING_SIZE = 1 << 30,
};

static const struct argp_option option_table[] = {
	RECORDER_OPTIONS,
	{ 0 },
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

static void check_target(struct argp_state *state, const struct recorder_arguments *arguments)
{
	const struct live_options *common = &arguments->common;
	int targets = !!common->command + !!common->target.pids.count + !!common->target.cgroup +
		      arguments->all;
	if (targets != 1 || (common->command && !*common->command))
		argp_error(state, "give one target: -- COMMAND, -p PID, --cgroup PATH or -a");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct recorder_arguments *arguments = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		arguments->common.target.children = true;
		arguments->session = (struct session_options){ .wakes = true,
							       .follow = true,
							       .objects = true,
							       .culprits = true,
							       .requests = true,
							       .kernel_stacks = true,
							       .user_stacks = true,
							       .sample_hz = DEFAULT_SAMPLE_HZ };
		return 0;
	case 'p':
		live_parse_ids(state, argument, &arguments->common.target.pids);
		return 0;
	case KEY_CGROUP:
		arguments->common.target.cgroup = argument;
		return 0;
	case 'a':
		arguments->all = true;
		return 0;
	case 'd':
		arguments->common.duration_ns = live_parse_seconds(state, argument);
		return 0;
	case 'F':
		arguments->session.sample_hz = parse_frequency(state, argument);
		return 0;
	case KEY_NO_FOLLOW:
		arguments->session.follow = false;
		return 0;
	case KEY_GOROUTINES:
		arguments->session.goroutines = true;
		return 0;
	case KEY_NATIVE:
		arguments->session.native = true;
		return 0;
	case KEY_NO_REQUESTS:
		arguments->session.requests = false;
		return 0;
	case KEY_ARGS:
	case KEY_NO_ARGS:
		arguments->session.arguments = key == KEY_ARGS ? ARGUMENTS_ALL : ARGUMENTS_NONE;
		return 0;
	case KEY_AS_ROOT:
		arguments->common.as_root = true;
		return 0;
	case KEY_RING_SIZE:
		arguments->session.ring_size = parse_ring_size(state, argument);
		return 0;
	case KEY_PREEMPT_STACKS:
		arguments->session.preempt_stacks = true;
		return 0;
	case ARGP_KEY_ARG:
		argp_error(state, "unexpected '%s': put -- before a command", argument);
		return 0;
	case ARGP_KEY_END:
		check_target(state, arguments);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp record_argp = { .options = option_table, .parser = parse_option };

/* Only the name of a command: its arguments may be secret. */
void recorder_arguments_describe(struct recorder_arguments *arguments, struct buf *text)
{
	const struct live_options *common = &arguments->common;
	if (common->command)
		buf_add_string(text, basename(common->command[0]));
	else if (common->target.cgroup)
		buf_printf(text, "cgroup %s", common->target.cgroup);
	else if (!common->target.pids.count)
		buf_add_string(text, "the whole machine");
	vec_foreach (pid, &common->target.pids)
		buf_printf(text, pid == common->target.pids.items ? "pid %d" : ",%d", *pid);
	arguments->session.description = buf_string(text);
}
