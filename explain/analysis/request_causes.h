/*
 * Divides the latency of each band of requests over its causes, and says which band is the answer.
 */
#pragma once

#include "explain/analysis/explanation.h"

/* Call it once the explanation has its own answer. */
void request_causes_find(struct explanation *explanation);

/* How much more of a cause each request of one band had, on average, than those of another. */
int64_t request_causes_excess_ns(const struct band *band, const struct cause *cause,
				 const struct band *other);
