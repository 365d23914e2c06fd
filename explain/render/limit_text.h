/* Says what a cgroup's limit is. */
#pragma once

#include "base/buf.h"
#include "trace/trace.h"

/* "the CPU quota of cgroup /web (20 ms in every 100 ms)" or "the I/O limit of cgroup /db (...)". */
void limit_text_add(struct buf *out, const struct limit *limit);
