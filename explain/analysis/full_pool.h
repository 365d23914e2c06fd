/*
 * libuv does files, DNS and Node's cryptography on a small pool of threads. Work that finds them
 * all busy waits in a list, where no thread is waiting for it.
 */
#pragma once

#include "trace/trace.h"

/* All zeroes is none. */
struct full_pool {
	uint32_t pid, threads;
	uint64_t ns; /* for which none of them was free */
};

/* Returns the targets' pool that was full for longest, if that was for a good part of this time. */
struct full_pool full_pool_find(const struct trace *trace, struct interval time);
