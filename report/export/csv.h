/* Writes a row for each wait or request and each of its root causes. See docs/fleet.md. */
#pragma once

#include <stdio.h>

#include "explain/options.h"
#include "trace/trace.h"

/* Returns the number of rows after the heading. Write errors stay in `out`. */
uint64_t csv_write(FILE *out, const struct trace *trace, const struct explain_options *options);
