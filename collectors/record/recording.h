/*
 * Runs a tool that is built on the recorder: one session, or several in a row, inside the lifecycle
 * that all tracing tools share. The tool only decides what happens to the records.
 */
#pragma once

#include "collectors/common/lifecycle.h"
#include "collectors/common/live.h"
#include "collectors/record/session.h"

/* Each step gets the `tool` that recording_run() was given. */
struct recording_steps {
	bool writes_capture;
	/*
	 * Sets the sink for a session whose programs are attached, but have recorded nothing yet.
	 * `life` has the output, and stays valid through all the steps.
	 */
	int (*begin)(void *tool, const struct lifecycle *life, struct record_sink *sink,
		     struct error *err);
	/* This optional step is called once, when the command runs and the output has its name. */
	int (*begun)(void *tool, struct error *err);
	/* The session is over. If that is because the sink was full, it is not the `last`. */
	int (*end)(void *tool, const struct session_totals *totals, bool last, struct error *err);
	/* This optional step comes between sessions, with nothing attached. False ends it all. */
	bool (*pause)(void *tool, const struct lifecycle *life);
};

/* Returns the exit status. It sets the target in `session`, and frees what `options` holds. */
int recording_run(const struct recording_steps *steps, void *tool, struct live_options *options,
		  struct session_options *session);
