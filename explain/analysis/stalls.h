/* Finds the slow requests of a trace, and its long waits that are not idle. */
#pragma once

#include "trace/stall.h"
#include "trace/trace.h"

/* Of very many, it gives the latest. The caller frees them. */
stall_vec stalls_find(const struct trace *trace, struct stall_limits limits);
