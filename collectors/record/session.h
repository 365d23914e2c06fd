/*
 * One recording, from the kernel to a sink of capture records.
 *
 *	session = session_create(&options, err);
 *	session_start(session, sink, err);
 *	... release the command, if there is one ...
 *	session_run(session, stop, err);
 *	session_finish(session, &totals, err);
 *	session_destroy(session, &troubles);
 *
 * The caller's thread is the drain: it empties the rings and opens files. The sink is called on the
 * translator's thread, which has no capabilities. A slow sink costs events, and one that fails ends
 * the recording.
 */
#pragma once

#include "collectors/common/stop.h"
#include "collectors/record/drain/mapped_files.h"
#include "collectors/record/options.h"
#include "collectors/record/translate/catalog.h"

struct session;

struct session_totals {
	struct capture_end counts;
	/*
	 * This many of the lost events are programs that the kernel skipped, and not a full ring.
	 */
	uint64_t skipped_runs;
};

/* Loads and attaches the programs. `options` must outlive the session. */
struct session *session_create(const struct session_options *options, struct error *err);
/* Leaves nothing in the kernel, and fills in `troubles`. It does nothing if `session` is NULL. */
void session_destroy(struct session *session, struct mapped_files_troubles *troubles);

/* Writes CAPTURE_INFO and begins to record. */
int session_start(struct session *session, struct record_sink sink, struct error *err);
/* Records until `stop` asks for it, the target has exited, or the sink fails or is full. */
int session_run(struct session *session, struct stop *stop, struct error *err);
/* Stops, and gives the sink what is left and CAPTURE_END. */
int session_finish(struct session *session, struct session_totals *totals, struct error *err);
/* Whether a remembered kernel stack has failed a spot check, so that some may be wrong. */
bool session_doubts_kernel_stacks(const struct session *session);
