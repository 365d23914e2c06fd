/*
 * What requests say about idleness: a wait on the path of one is never idle, and a long poll's is.
 */
#pragma once

#include "trace/trace.h"

/* The last two are as in struct idle. */
void idle_requests_judge(const struct trace *trace, bool *verdicts, const size_t *first_by_thread);
