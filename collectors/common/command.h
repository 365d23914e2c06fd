/*
 * The COMMAND of `-- COMMAND`: forked at once, held until tracing is attached, then released.
 *
 * Call command_start() before opening files, starting threads, or changing signals and limits, and
 * the command inherits exactly what the tool was given. If the tool dies first, the held process
 * exits; if it dies after the release, the command runs on. collectors/common/stop.h passes signals
 * on.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* As timeout(1) has them. */
enum {
	STATUS_TOOL_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct command;

/* `argv` ends in NULL and must outlive the command. Under sudo it runs as the invoking user. */
struct command *command_start(char *const *argv, bool as_root, struct error *err);
/* Ends a command that is still held, and leaves a released one running. NULL does nothing. */
void command_destroy(struct command *command);

/* 0 for NULL. */
pid_t command_pid(const struct command *command);
/* A pidfd: readable once the command has ended. */
int command_fd(const struct command *command);

/* Returns once the exec is done. After a failure, command_wait() gives 125, 126 or 127. */
int command_release(struct command *command, struct error *err);
void command_signal(const struct command *command, int signal);
/* Waits for the end. Returns the exit status, or 128 plus the signal; the same on every call. */
int command_wait(struct command *command);
