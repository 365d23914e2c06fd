/* The text of ftrace's `trace` and `trace_pipe`, of `trace-cmd report` and of systrace, as events.
 */
#pragma once

#include "sources/source.h"

extern const struct source ftrace_source;
