/* Turns the records of a capture into events. */
#pragma once

#include "base/input.h"
#include "trace/events.h"

/* A frame that the capture does not name is "[unknown]". A capture that was cut leaves a note. */
int capture_replay(struct input *input, struct events *events, struct error *err);
