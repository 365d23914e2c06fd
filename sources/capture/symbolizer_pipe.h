/*
 * Reads a capture that has no names yet. It runs wakechain-symbolize and reads the named capture
 * from a pipe, so the file stays as it is and the reading program needs no libdw.
 */
#pragma once

#include "base/input.h"
#include "sources/load_options.h"
#include "trace/events.h"

int symbolizer_pipe_read(struct input *input, const struct load_options *options,
			 struct events *events, struct error *err);
