/*
 * Tells when tracing should end: on SIGINT, SIGTERM or SIGHUP, after a duration, or when the
 * command has ended.
 *
 * A thread of its own receives the signals, so they take effect whatever the tool is busy with. It
 * passes each one on to the command, unless it came from the terminal, which has signalled the
 * command already. It also makes writes to a stalled reader give up (see base/stall.h).
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collectors/common/command.h"

struct stop;

/*
 * Blocks the signals for good, so call it after command_start() and before starting any thread.
 * `command` may be NULL, and must outlive the result.
 *
 * `may_be_paged` says that the output is text. Ctrl-C is the usual way to ask for that text, and
 * someone may then read it at leisure in a pager, so only a second SIGINT gives up on the reader.
 */
struct stop *stop_create(struct command *command, bool may_be_paged, struct error *err);
void stop_destroy(struct stop *stop);

/* Asks for the end this long from now. A duration of 0 means never. */
void stop_after(struct stop *stop, uint64_t duration_ns);

/* A descriptor for poll() or epoll, which is readable once tracing should end. */
int stop_fd(const struct stop *stop);
/* This does not block. Once it has returned true, it always will. */
bool stop_requested(const struct stop *stop);
