/*
 * Lets the chain engine divide the latency of requests. A lane is a made-up thread that stands for
 * one that replied. Each leg of a request is a sleep of a lane, which the leg's thread ends. So a
 * thousand requests behind one busy thread cost no more than a thousand sleepers do.
 */
#pragma once

#include "trace/filter.h"

/* What a span of a lane is part of. */
struct lane_use {
	uint32_t request;
	enum request_phase phase;
};

struct lanes {
	/*
	 * The trace with its lanes added, which are its only targets. It shares most of its memory
	 * with the original, which must outlive it.
	 */
	struct trace trace;
	uint32_t first;                 /* the thread that is the first lane */
	uint32_t *by_request;           /* 0 for one that was not chosen */
	VEC(uint32_t) originals;        /* by lane from the first: the thread that it stands for */
	VEC(VEC(struct lane_use)) uses; /* by lane from the first, and then by span */
};

/*
 * Takes the requests that pass --slower-than, and of those the time that passes --match, --state,
 * --min and --max. The other filters are left to the engine. `filter` may be NULL.
 */
struct lanes *lanes_create(const struct trace *trace, const struct filter *filter);
/* Takes NULL too. */
void lanes_destroy(struct lanes *lanes);

/* For a span that has SPAN_TARGET. */
static inline struct lane_use lanes_use(const struct lanes *lanes, uint32_t lane,
					const struct span *span)
{
	return lanes->uses.items[lane - lanes->first]
		.items[span - lanes->trace.threads.items[lane].spans.items];
}
