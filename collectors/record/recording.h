/*
 * The life of a tool that records: start the command held, open a session, release the command,
 * record until stopped, and wait for the command. The tool supplies what happens to the records.
 */
#pragma once

#include "collectors/common/live.h"
#include "collectors/record/session.h"

/* Each step gets the `tool` that recording_run() was given. */
struct recording_steps {
	/* The programs are attached, and nothing has been recorded: sets the sink. */
	int (*begin)(void *tool, struct record_sink *sink, struct error *err);
	/* The session is over. It is not the `last` if the sink was full: begin() follows. */
	int (*end)(void *tool, const struct capture_end *totals, bool last, struct error *err);
	/* Optional: recording is on, and will go on until a signal. */
	void (*announce)(void *tool);
};

/* Sets the target and command of `session`. Returns the exit status, and frees what `options`
 * holds. */
int recording_run(const struct recording_steps *steps, void *tool, struct live_options *options,
		  struct session_options *session);
