/* Follows the chains of the waits that count, and adds their ends to the causes. */
#pragma once

#include "explain/analysis/explanation.h"

/* `wait_of` gives a span's index in the explanation's waits plus 1, or 0 to leave it out. */
void ends_follow(struct explanation *explanation,
		 uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span),
		 void *context);
