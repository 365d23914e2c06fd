/* Runs a program that turns an input into something that a source can read, and reads that. */
#pragma once

#include "base/input.h"

struct converter {
	const char *name;    /* for messages: "the symbolizer" */
	const char *failure; /* completes "FILE: ..." if it exits with an error */
	/* The first is looked for on PATH. The path of the input is put at `path_index`. */
	const char **arguments;
	size_t path_index;
	const char *stdin_path; /* stands there if the input is a copy, on its standard input */
	int (*read)(void *context, struct input *output, struct error *err);
	void *context;
};

/* Returns what `read` did, or -1. If the program is not there, that leaves ENOENT in errno. */
int converter_run(const struct converter *converter, struct input *input, struct error *err);
