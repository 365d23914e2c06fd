/* Reads a capture that has no names yet, through wakechain-symbolize. The file stays as it is. */
#pragma once

#include "sources/load.h"
#include "trace/events.h"

int naming_read(struct input *input, struct events *events, const struct load_options *options,
		struct error *err);
