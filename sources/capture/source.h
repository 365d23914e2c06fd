/* Feeds a capture's records to the event interface. */
#pragma once

#include "base/input.h"
#include "trace/events.h"

/* Frames that the capture does not name are "[unknown]". A cut capture leaves a note. */
int capture_source_read(struct input *input, struct events *events, struct error *err);
