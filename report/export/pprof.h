/* Writes chains as a pprof profile (profile.proto), with `thread` and `host` labels. */
#pragma once

#include <stdio.h>

#include "collapse/chains/chains.h"
#include "trace/profile.h"

/* The caller gzips it. `most_samples` may be 0, for any number. Write errors stay in `out`. */
void pprof_write(FILE *out, const struct trace *trace, const struct chains *chains, enum view view,
		 uint64_t most_samples);
/* The same for the counted stacks that pass the filter. Returns how many do. */
size_t pprof_write_counted(FILE *out, const struct profile *profile, const struct filter *filter,
			   uint64_t most_samples);
