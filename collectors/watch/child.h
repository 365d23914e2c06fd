/* Runs one of the programs that a save needs, or the user's hook. It is never traced. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct child {
	const char *const *argv; /* the first is a path, and NULL ends them */
	const char *name;        /* for messages */
	/* Each is -1 for /dev/null. The first is read from its start. */
	int input_fd, output_fd, error_fd;
	/* If this is not NULL, wakechain's verbs read the input in place of that file. */
	const char *input_name;
	bool is_hook; /* under sudo, it runs as the user who asked; others may only read files */
	uint64_t timeout_ns; /* after which its whole process group is killed */
};

/* Waits for it, and fails unless it exits with 0. It runs at a low priority. */
int child_run(const struct child *child, struct error *err);
