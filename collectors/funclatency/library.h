/* Which file the FILE of FILE:FUNCTION means. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "elf/mappings.h"

/*
 * `name` is a path, a library ("c", "libc", "libc.so.6"), a program, or "" for the program of `pid`
 * or `command`. What process `pid` has mapped comes first, also if it is deleted or in a container.
 * Returns a descriptor and sets *path, which the caller frees. `pid` may be 0, `command` NULL.
 */
int library_open(const char *name, pid_t pid, const char *command, char **path, struct error *err);

/* Each of these is one of the places that it looks in. They return -1 if the file is not there. */
int library_open_mapping(pid_t pid, const struct process_mapping *mapping, char **path);
int library_open_installed(const char *name, char **path);
int library_open_program(const char *name, char **path);

/* Whether `name` means one of the libraries whose functions glibc 2.34 moved into libc. */
bool library_moved_to_libc(const char *name);
