/* Turns the records of a capture into events. */
#pragma once

#include "base/input.h"
#include "sources/load_options.h"
#include "trace/events.h"

/* A frame that the capture does not name is "[unknown]". A capture that was cut leaves a note. */
int capture_replay(struct input *input, const struct load_options *options, struct events *events,
		   struct error *err);
