/* The options that say what is recorded, and how. The recorder parses them; `run` passes them on.
 */
#pragma once

#include <argp.h>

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
	FIRST_FREE_KEY,

	/* The last number in each row below. */
	GROUP_TARGET = 1,
	GROUP_RECORDING = 2,
};

/* Rows for a table of struct argp_option. */
/* clang-format off */
#define RECORDER_OPTIONS \
	{ NULL, 0, NULL, 0, "What to trace, if not a COMMAND:", 1 }, \
	{ "pid", 'p', "PID[,PID...]", 0, "These processes", 1 }, \
	{ "cgroup", KEY_CGROUP, "PATH", 0, "This cgroup (v2) and those below it", 1 }, \
	{ "all", 'a', NULL, 0, "The whole machine", 1 }, \
	{ NULL, 0, NULL, 0, "How to record:", 2 }, \
	{ "duration", 'd', "SECONDS", 0, "Stop recording after this long", 2 }, \
	{ "frequency", 'F', "HZ", 0, "CPU samples a second (default 199; 0 for none)", 2 }, \
	{ "no-follow", KEY_NO_FOLLOW, NULL, 0, "Do not trace wakers outside the target", 2 }, \
	{ "args", KEY_ARGS, NULL, 0, \
	  "Keep all arguments of processes, and not only titles and file names", 2 }, \
	{ "no-args", KEY_NO_ARGS, NULL, 0, "Keep no argument or title", 2 }, \
	{ "no-requests", KEY_NO_REQUESTS, NULL, 0, "Do not watch the target's sockets", 2 }, \
	{ "native", KEY_NATIVE, NULL, 0, "Do not read the frames of interpreted code", 2 }, \
	{ "goroutines", KEY_GOROUTINES, NULL, 0, "Follow Go's goroutines, at some cost", 2 }, \
	{ "as-root", KEY_AS_ROOT, NULL, 0, "Under sudo, run COMMAND as root", 2 }, \
	{ "ring-size", KEY_RING_SIZE, "SIZE", 0, "Size of each CPU's kernel buffer, as 16M", 2 }, \
	{ "preempt-stacks", KEY_PREEMPT_STACKS, NULL, 0, \
	  "Take user stacks also where a thread is preempted in its own code", 2 }
/* clang-format on */
