/*
 * Finds who holds what the traced threads have been waiting for, and has those processes followed.
 *
 * A search has three steps, each a BPF iterator: over the threads, for long sleeps on a lock, a
 * pipe or a socket; over all open files, for their holders; and over the threads again, to follow
 * those. The last two are skipped when they have nothing to do. A search takes longer on a machine
 * with many threads or files, so searches are spaced to take a fixed small share of one CPU.
 */
#pragma once

#include "collectors/record/drain/drain.h"
#include "collectors/record/probes.h"

struct holder_search {
	const struct probes *probes;
	struct drain *drain;
	uint64_t next_census_ns; /* when to look for long sleeps again */
	uint64_t rested_ns;      /* no search begins before this */
};

void holder_search_init(struct holder_search *search, const struct probes *probes,
			struct drain *drain, uint64_t start_ns);
/* The drain must have caught up. A search that fails only leaves holders unknown. */
void holder_search_run_if_due(struct holder_search *search, uint64_t now_ns);
/* For the end of a recording. It takes in shorter sleeps too. */
void holder_search_run_last(struct holder_search *search);
