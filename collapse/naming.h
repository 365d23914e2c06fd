/* Reads a capture that has no names yet, through wakechain-symbolize. The file stays as it is. */
#pragma once

#include "collapse/events.h"
#include "collapse/load.h"

int naming_read(struct input *input, struct events *events, const struct load_options *options,
		struct error *err);
