/* Runs another verb's program as one step of `wakechain run`, and waits for it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct step {
	const char *verb;
	const char *const *arguments; /* after the verb; ends in NULL */
	int output_fd;                /* becomes its standard output */
	bool as_invoker;              /* under sudo, run as the user who asked */
	/* If this is set, the step reads `input_fd` from its start in place of that file. */
	const char *input_name;
	int input_fd;
};

/*
 * Returns the exit status, 128 plus the signal that killed it, or -1. Meanwhile SIGINT, SIGTERM and
 * SIGHUP are the step's business: they reach it, and do not end this program.
 */
int step_run(const struct step *step, struct error *err);

/*
 * Returns 1 if the user behind sudo could run this program's siblings and make a file at `path`, 0
 * if not, and -1 if it is not possible to become that user.
 */
int step_invoker_can_write(const char *path, struct error *err);
