/*
 * Writing a result so that a failure leaves an earlier file as it was. Data goes to a temporary
 * file beside the path, which output_commit() renames into place. A symlink at the path is replaced
 * and not written through (for those on the way to it, see base/folder.h), and under sudo the
 * invoking user owns the file. "-" is standard output; /dev/stdout, /dev/fd/N, character devices
 * and FIFOs are written directly.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct output;

struct output *output_open(const char *path, mode_t mode, struct error *err);
/* Write errors are sticky and reported by output_commit(). */
FILE *output_stream(struct output *output);
/* The stream's descriptor, for writing with no buffer. A file can also be read through it. */
int output_fd(const struct output *output);
/* Both free `output`. Discarding NULL does nothing. */
int output_commit(struct output *output, struct error *err);
void output_discard(struct output *output);

/*
 * A live output must be readable while it grows. It starts like any other. Once the work has really
 * begun, output_publish() renames an earlier file to PATH.old and gives this one the path. From
 * then on, committing and discarding only close it.
 */
struct output *output_open_live(const char *path, mode_t mode, struct error *err);
int output_publish(struct output *output, struct error *err);

/* Finds the open file that was at `path`. Returns PATH or PATH.old, to be freed, or NULL. */
char *output_find(const char *path, int fd);
/*
 * Commits a new version of the open file that was once at the output's path. A live output may have
 * taken that path since, and must not be replaced. So the new version goes to wherever the original
 * is now, or to PATH.PID if it has gone. Returns that path, which the caller frees.
 */
char *output_commit_over(struct output *output, int original_fd, struct error *err);

/* Writes everything or fails, as base/stall.h describes. `name` is for the message. */
int write_all(int fd, const void *data, size_t size, const char *name, struct error *err);
