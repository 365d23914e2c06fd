/*
 * Picks from a command line what tells a process from its siblings, and leaves out what may be
 * secret. docs/privacy.md states the rule.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Words that each end with a NUL, as in /proc/PID/cmdline. The last may lack its NUL. */
struct command_line {
	const char *bytes;
	size_t size;
};

/*
 * Returns the word at *position, and moves past it. Returns NULL at the end, or for a word that is
 * cut.
 */
const char *command_line_next(struct command_line line, size_t *position);

/*
 * A program that rewrites its command line puts a sentence where its own name was. If the first
 * word is such a title, this adds it to `title`, up to its first option or word with "=" or "://",
 * or whole with `keep_all`, and returns true. `program` is the name of the process's file.
 */
bool command_line_title(struct command_line line, const char *program, bool keep_all,
			struct buf *title);

/* The name by which the owner knows the program: "python3" rather than "python3.11". */
const char *command_line_program(struct command_line line, const char *program);

enum file_test {
	FILE_TEST_NO,
	FILE_TEST_YES,
	FILE_TEST_NOT_YET, /* only a lookup that might block could tell */
};

/*
 * Whether an argument names a regular file. `root` and `folder` are descriptors of the process's
 * root and working folder, or -1. It looks only at what the kernel has cached, so it never waits
 * for a disk or a server, and sets off no automount.
 */
enum file_test command_line_names_file(const char *argument, int root, int folder);
