/* Which sleeps only wait for work, and so delay nothing. docs/explain.md states the rule. */
#pragma once

#include "trace/trace.h"

struct idle;

/* The trace must outlive the result. */
struct idle *idle_create(const struct trace *trace);
/* Takes NULL too. */
void idle_destroy(struct idle *idle);

/* Whether a wait in `poll` by a thread of this name is a tracer's for its own workload. */
bool idle_is_tracer(const char *thread);

/* Cheap enough for a chain_options.group_of. Only a sleep can be idle. */
bool idle_has_span(const struct idle *idle, uint32_t thread, const struct span *span);

/* As much of the rule as a folded line can tell. `frames` are all of the line's, in its order. */
bool idle_has_line(const char *const *frames, size_t count);
