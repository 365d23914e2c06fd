/*
 * What every tracing tool does around its tracing: it starts the command, opens its output, listens
 * for signals, and ends with the right exit status.
 *
 *	lifecycle_init()	The command is held, and the output has no name yet.
 *	... load and attach the BPF programs, and write a header ...
 *	lifecycle_begin()	The command runs, and the output takes the place of an earlier one.
 *	... trace until `stop` asks for the end ...
 *	lifecycle_finish()	The output is closed, and the command is waited for.
 *
 * So whatever goes wrong before tracing has really begun leaves earlier results as they were.
 */
#pragma once

#include "base/output.h"
#include "collectors/common/command.h"
#include "collectors/common/stop.h"

struct lifecycle_options {
	char *const *command; /* NULL if the target is not a command. */
	bool as_root;
	const char *output; /* NULL and "-" are standard output. */
	bool output_is_capture;
};

struct lifecycle {
	struct command *command;
	struct stop *stop;
	struct output *output;
	const char *output_name; /* This is for messages. */
	bool has_command, released;
};

/* Call it before opening files or starting threads. lifecycle_finish() follows even a failure. */
int lifecycle_init(struct lifecycle *life, const struct lifecycle_options *options,
		   struct error *err);

/* Returns STATUS_DONE if tracing should go ahead. Otherwise it says why not, and gives a status. */
int lifecycle_begin(struct lifecycle *life);

/* Prints the error, and returns the exit status for a failure of the tool itself. */
int lifecycle_fail(const struct lifecycle *life, const struct error *err);

/* Frees everything. Returns `status` if that is a failure, and otherwise the command's. */
int lifecycle_finish(struct lifecycle *life, int status);
