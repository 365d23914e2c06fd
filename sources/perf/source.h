/* perf's text as a source of events for the chain engine. */
#pragma once

#include "base/input.h"
#include "trace/events.h"

struct perf_source_options {
	unsigned threads; /* as in struct perf_reader_options */
	bool lines;       /* pass on the source lines that the text has */
};

/* Feeds all of `input` to `events`, with notes on what the text lacks. */
int perf_source_read(struct input *input, struct events *events, struct perf_source_options options,
		     struct error *err);
