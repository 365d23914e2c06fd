/*
 * The table of the language runtimes that wakechain knows. Each has a folder here, and the
 * operations of unwind/runtime.h; an interpreter also has those of runtimes/interpreter.h.
 */
#pragma once

#include "runtimes/interpreter.h"
#include "unwind/runtime.h"

/* It ends with NULL. */
extern const struct runtime *const all_runtimes[];

/* Returns NULL if there is no such kind. */
const struct interpreter_runtime *runtimes_interpreter(unsigned kind);
/* Whether a file with this path is worth examining: it is a program, or an interpreter's library.
 */
bool runtimes_may_interpret(const char *path);
void runtimes_examine(struct elf_image *image, struct interpreter_file *found);
