/*
 * Writes a trace as Chrome trace JSON, which Perfetto opens. It has a track for each thread, an
 * arrow for each wake, and tracks for a critical path and for requests.
 */
#pragma once

#include <stdio.h>

#include "collapse/chains/chains.h"

/*
 * Of the options it uses `filter` and `brief`. The critical path is the command's; without one, or
 * if the filter chooses waits, it is that of the thread that waited longest. With `compact`, each
 * stack is written once, on a track of its own. Returns how many spans it wrote. Write errors stay
 * in `out`.
 */
size_t perfetto_write(FILE *out, const struct trace *trace, const struct chain_options *options,
		      bool compact);
