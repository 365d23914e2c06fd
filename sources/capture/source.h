/* wakechain's own captures, as a source of events. One that has no names gets them on the way. */
#pragma once

#include "sources/source.h"

extern const struct source capture_source;
