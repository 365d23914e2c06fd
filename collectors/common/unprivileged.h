/*
 * Threads for parsing what a traced program controls, such as its files and its stacks. Such a
 * thread gives up its capabilities before it does anything else, and if that fails it does nothing.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

struct unprivileged_work {
	const char *name;    /* The thread's name, of at most 15 bytes. */
	bool reads_any_file; /* The thread keeps CAP_DAC_READ_SEARCH, if the process has it. */
	void (*run)(void *context);
	void *context;
};

/* For a child that is about to run a program, which then has no capabilities either. Sets errno. */
int unprivileged_become(bool reads_any_file);

/* Returns once the capabilities are gone and the work has started. The caller joins `thread`. */
int unprivileged_start(const struct unprivileged_work *work, pthread_t *thread, struct error *err);

/* Does the same, and waits for the work to end. */
int unprivileged_run(const struct unprivileged_work *work, struct error *err);
/* The same, for a caller that can do without the work. A later failure to start a thread says why.
 */
void unprivileged_read(void (*run)(void *context), void *context);
