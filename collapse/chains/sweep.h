/*
 * Finds the chain of every nanosecond that counts. Spans that need no other thread come first. Then
 * the wait forest is taken through the trace, from its end to its start. docs/sweep.md says more.
 */
#pragma once

#include "collapse/chains/wait_forest.h"

struct sweep {
	struct chain_builder *builder;
	struct share_sink sink;
	uint64_t extra_room; /* lets the sweep's tables hold this many entries more than usual */
	bool hops_only;      /* the sink has no use for chains without a hop */
	/* The sink sets this to end the sweep early, with some of the time left out. */
	bool stopped;
};

/* Every run gives the same time to the same chains, though their ids and their order may differ. */
void sweep_run(struct sweep *sweep);
