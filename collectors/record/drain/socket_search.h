/*
 * Runs the iterator over the target's sockets: when the recording begins, when it ends, and in
 * between for new listeners. Those searches grow rarer, since a listener that they miss is still
 * noticed at the first use of one of its connections.
 */
#pragma once

#include "collectors/record/drain/drain.h"
#include "collectors/record/probes.h"

struct socket_search {
	const struct probes *probes;
	struct drain *drain;
	uint64_t next_ns, pause_ns;
};

/* These do nothing if the probes do not watch sockets. A search that fails finds nothing. */
void socket_search_begin(struct socket_search *search, const struct probes *probes,
			 struct drain *drain);
void socket_search_run_if_due(struct socket_search *search, uint64_t now_ns);
void socket_search_end(struct socket_search *search);
