/*
 * Flags the sleeps that ended only with the trace, or with the signal that ended their thread.
 */
#pragma once

#include "trace/joins/joiner.h"

void kills_find(struct joiner *joiner);
