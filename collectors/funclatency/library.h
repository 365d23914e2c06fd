/* Which file the FILE of FILE:FUNCTION means. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * `name` is a path, a library ("c", "libc", "libc.so.6"), a program, or "" for the program of `pid`
 * or `command`. What process `pid` has mapped comes first, also if it is deleted or in a container.
 * Returns a descriptor and sets *path, which the caller frees. `pid` may be 0, `command` NULL.
 */
int library_open(const char *name, pid_t pid, const char *command, char **path, struct error *err);
