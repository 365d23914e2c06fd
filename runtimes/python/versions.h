/* Tells which CPython a file holds, and where that keeps things. */
#pragma once

#include "runtimes/interpreter.h"

/* As `examine` in struct interpreter_runtime. */
bool python_examine(struct elf_image *image, struct interpreter_file *found);
/* The part of a layout that needs no file. Returns false for a build that is not known. */
bool python_layout_of(unsigned minor, bool is_free_threaded, struct python_layout *layout);
