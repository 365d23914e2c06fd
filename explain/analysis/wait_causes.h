/* Finds where the chains of an explanation's waits end, and adds that time to its causes. */
#pragma once

#include "explain/analysis/explanation.h"

/* `wait_of` returns 1 plus the index of the wait that a span belongs to, or 0 to leave it out. */
void wait_causes_find(struct explanation *explanation,
		      uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span),
		      void *context);
