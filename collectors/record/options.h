/* What a recording covers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collectors/common/target.h"

struct session_options {
	const struct target_options *target;
	pid_t command;           /* command_pid(), or 0 */
	const char *description; /* of the target, for people */
	bool wakes;              /* without them there are only switches */
	bool follow;             /* trace the outsiders that wake traced threads */
	bool objects;            /* say what each sleep is on */
	bool kernel_stacks, user_stacks;
	bool preempt_stacks;   /* user stacks also for threads preempted in their own code */
	bool sink_reads_files; /* its thread keeps the capability to read any file */
	uint32_t sample_hz;    /* 0 for none */
	size_t ring_size;      /* of each CPU, a power of two; 0 for the default */
};
