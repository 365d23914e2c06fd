/* Requests as Perfetto's asynchronous slices, which may overlap, perhaps with their legs inside
 * them. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "trace/filter.h"

/*
 * Adds to the open array of events in `json`, which it empties into `out`. Returns how many it
 * took.
 */
size_t perfetto_requests_write(FILE *out, struct buf *json, const struct selection *selection,
			       uint32_t pid, bool has_legs);
