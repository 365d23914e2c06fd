/* The text of `perf script`, as a source of events. Its notes say what the text lacks. */
#pragma once

#include "sources/source.h"

extern const struct source perf_source;
