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
/* Both free `output`. Discarding NULL does nothing. */
int output_commit(struct output *output, struct error *err);
void output_discard(struct output *output);

/*
 * Creates `path` to be written in place, for a file that must be readable while it grows. An
 * earlier file is renamed to PATH.old. Returns a descriptor that the caller closes.
 */
int output_create_live(const char *path, mode_t mode, struct error *err);

/* Writes everything or fails. `name` is for the message. */
int write_all(int fd, const void *data, size_t size, const char *name, struct error *err);
