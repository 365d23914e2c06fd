/* What `perf record` writes. The installed perf prints it, and sources/perf reads that text. */
#pragma once

#include "sources/source.h"

extern const struct source perf_data_source;
