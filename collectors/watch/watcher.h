/*
 * Keeps the window of one session on a thread of its own, and decides when to save it.
 *
 * A suspect, a signal or the clock makes it wish for a census. With the chunk that ends in that
 * census it makes a draft, of which the explainer lists the stalls. If some are new and none is
 * open, the draft is saved. Open ones are waited for, until half the window has passed.
 */
#pragma once

#include "collectors/watch/saver.h"

struct watch_options {
	struct saver saver;
	uint64_t keep_ns, every_ns; /* the latter may be 0 */
	int signal_fd;              /* SIGUSR1 can be read from it */
	/* If this is not NULL, the session is for one window only, which is saved for this reason.
	 */
	const char *only_reason;
};

struct watcher;

/* Borrows `options`. Sets the sink for a session. */
struct watcher *watcher_start(const struct watch_options *options, struct record_sink *sink,
			      struct error *err);
/* After the session has ended, or failed: makes any last save, and frees it. Takes NULL too. */
void watcher_finish(struct watcher *watcher);

/* Whether SIGUSR1 has come since this was last asked. */
bool watcher_is_signalled(const struct watch_options *options);
