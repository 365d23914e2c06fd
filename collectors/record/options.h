/* What a recording covers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collectors/common/target.h"

/* Which of a process's arguments are kept. */
enum argument_policy {
	ARGUMENTS_FILES, /* its title, and those that name regular files */
	ARGUMENTS_ALL,
	ARGUMENTS_NONE,
};

struct session_options {
	const struct target_options *target;
	pid_t command;           /* command_pid(), or 0 */
	const char *description; /* of the target, for people */
	bool wakes;              /* without them there are only switches */
	bool follow;             /* trace the outsiders that wake traced threads */
	bool objects;            /* say what each sleep is on */
	bool culprits; /* identify processes, and find holders and the limits of cgroups */
	bool requests; /* watch the target's sockets, if the kernel allows */
	enum argument_policy arguments;
	bool kernel_stacks, user_stacks;
	bool native;             /* leave interpreted frames unread */
	bool goroutines;         /* probe the schedulers of Go programs */
	bool preempt_stacks;     /* user stacks also for threads preempted in their own code */
	bool spares_short_waits; /* see struct record_settings */
	bool sink_reads_files;   /* its thread keeps the capability to read any file */
	uint32_t sample_hz;      /* 0 for none */
	size_t ring_size;        /* of each CPU, a power of two; 0 for the default */
};
