/* One interval of funclatency's output, as text or JSON. */
#pragma once

#include "collectors/common/live.h"
#include "collectors/funclatency/functions.h"
#include "collectors/funclatency/histogram.h"

struct latency_format {
	const char *unit; /* "usecs" */
	uint64_t unit_ns;
	bool keyed, timestamp;
};

void latency_report(struct live *live, const struct latency_format *format,
		    const struct functions *functions, const struct histogram_reader *reader);
