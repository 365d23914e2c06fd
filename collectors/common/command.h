/*
 * The COMMAND of `-- COMMAND`. Its process is forked at once, but held before its exec until
 * tracing is attached, and then released.
 *
 * Call command_start() before opening files, starting threads, or changing signals and limits, so
 * that the command inherits exactly what the tool was given. If the tool dies while the process is
 * held, the process exits. If the tool dies after the release, the command runs on.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* These exit statuses mean what they do for timeout(1). */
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

/* Returns 0 if `command` is NULL. */
pid_t command_pid(const struct command *command);
/* A descriptor that becomes readable when the command has ended. */
int command_fd(const struct command *command);

/* Returns once the exec is done. After a failure, command_wait() gives the status for it. */
int command_release(struct command *command, struct error *err);
/* Any thread may call this. */
void command_signal(const struct command *command, int signal);
/*
 * Waits for the command to end, or kills it if it is still held. Returns its exit status, or 128
 * plus the signal that ended it. Every call returns the same.
 */
int command_wait(struct command *command);
