/*
 * Tells the code of system libraries and toolchains from the user's own, by where it is kept. An
 * explanation prefers the user's functions, since those are the ones that the user can change.
 */
#pragma once

#include <stdbool.h>

/* `path` is that of an ELF file, as the process saw it. A program is never a library. */
bool library_code_has_file(const char *path);
/* `path` is that of a source file, as debug information gives it. */
bool library_code_has_source(const char *path);
