/* A trace as Chrome trace JSON: a track a thread, arrows for wakes, and a critical path. */
#pragma once

#include <stdio.h>

#include "collapse/chains.h"

/*
 * Of the options it uses `filter` and `brief`. The critical path is that of `path_thread`, if it is
 * not 0. Returns how many spans it wrote. Write errors stay in `out`.
 */
size_t perfetto_write(FILE *out, const struct trace *trace, const struct chain_options *options,
		      uint32_t path_thread);
