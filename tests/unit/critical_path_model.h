/*
 * The rules of the critical path in docs/explain.md, taken literally and slowly. The model answers
 * for one moment at a time, and remembers nothing. It shares only the trace with the real walk.
 */
#pragma once

#include "explain/analysis/critical_path.h"

enum detour {
	DETOUR_LATER_CHILD,  /* a wait for one child went to another that ended later */
	DETOUR_BESIDE_CHILD, /* what a parent did went to its child */
	DETOUR_PIPELINE,     /* what a stage did went to a slower stage */
	DETOUR_REFUSED,      /* a thread was met again, and so did not take its detour */
	DETOUR_COUNT,
};

/* The last item is the activity on the path, and those before it are its waiters. */
typedef VEC(struct critical_waiter) model_path;

/* Replaces `path` by the path of the thread `id` at `time_ns`, and counts the detours on it. */
void critical_path_model(const struct trace *trace, uint32_t id, uint64_t time_ns, model_path *path,
			 unsigned detours[DETOUR_COUNT]);
