/*
 * A thread that looks at processes, so that neither the drain nor the translator ever waits for
 * one. It looks at each process once, and then watches the titles of traced ones.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "collectors/record/identify/inspection.h"

struct inspector;

typedef VEC(struct inspection) inspection_vec;

/* The thread has the caller's capabilities. */
struct inspector *inspector_start(enum argument_policy policy, uint64_t title_period_ns,
				  struct error *err);
/* Takes NULL too. If the thread is blocked, it is left to free itself. */
void inspector_destroy(struct inspector *inspector);

/* Takes the request's buffers over. If very many requests are waiting, it is dropped. */
void inspector_ask(struct inspector *inspector, struct inspection_request request);
/* Waits, for a short while at most, until every request has had its first look. */
void inspector_catch_up(struct inspector *inspector);
/* Returns what has been found since the last call. The caller frees it. */
inspection_vec inspector_take(struct inspector *inspector);
