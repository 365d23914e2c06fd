/*
 * When tracing should end: on SIGINT, SIGTERM or SIGHUP, after a duration, or with the command.
 *
 * A signal that was sent to the tool is passed on to the command. One from the terminal is not, as
 * the command has had it already.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collectors/common/command.h"

struct stop;

/*
 * Blocks the signals for good, so call it after command_start() and before starting any thread.
 * `command` may be NULL.
 */
struct stop *stop_create(struct command *command, struct error *err);
void stop_destroy(struct stop *stop);

/* Stops this long from now. 0 is never. */
void stop_after(struct stop *stop, uint64_t duration_ns);

/* For poll() or epoll: when it is readable, call stop_requested(). */
int stop_fd(const struct stop *stop);
/* Does not block. Once true, it stays true. */
bool stop_requested(struct stop *stop);

/* command_wait() for a released command, passing signals on meanwhile. */
int stop_wait_for_command(struct stop *stop);
