/*
 * Tells waits that will not end from those that the end of the trace merely cut short. A wait is
 * stuck if it has lasted long, and more than twice as long as any in the same place that did end.
 */
#pragma once

#include "trace/joins/joiner.h"

/* Call it once retries have been joined. */
void stuck_find(struct joiner *joiner);
