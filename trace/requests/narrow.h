/* The part of a trace that lies on the paths of requests. */
#pragma once

#include "trace/trace.h"

typedef VEC(struct interval) interval_vec;

/*
 * Returns, for each thread, when it was on the path of a request that took at least `least_ns`. Its
 * intervals are in order, and do not touch. Free it with narrow_free_times().
 */
interval_vec *narrow_find_times(const struct trace *trace, uint64_t least_ns);
void narrow_free_times(const struct trace *trace, interval_vec *times);

/* Makes all other time of the targets count as that of followed threads, for --slower-than. */
void narrow_to_requests(struct trace *trace, uint64_t least_ns);
