/*
 * Finds out what became of a thread that held a lock and never released it. No wake leads to such
 * a thread, so no chain shows it.
 */
#pragma once

#include "explain/rules/wait_site.h"
#include "trace/trace.h"

/* What the holder was doing when the trace ended. */
enum lock_holder_state {
	HOLDER_NOT_KNOWN,
	HOLDER_EXITED,
	HOLDER_ASLEEP,
	HOLDER_BUSY, /* running, or ready to run */
};

/* Its strings belong to the trace. */
struct lock_holder {
	uint32_t tid;
	const char *name; /* NULL if the trace has no such thread */
	enum lock_holder_state state;
	struct call_path path; /* if it is asleep */
};

struct lock_holder lock_holder_find(const struct trace *trace, uint32_t tid);
