/*
 * Decides which sleeps are idle: they only wait for work, and so they delay nothing.
 * docs/explain.md states the rule.
 */
#pragma once

#include "trace/trace.h"

struct idle;

/* The trace must outlive the result. */
struct idle *idle_create(const struct trace *trace);
/* Takes NULL too. */
void idle_destroy(struct idle *idle);

/* Only a sleep can be idle. This takes constant time, so it can be asked about every span. */
bool idle_has_span(const struct idle *idle, uint32_t thread, const struct span *span);

/* A tracer that started its workload polls until that ends, which is idle. */
bool idle_is_tracer(const char *thread_name);
