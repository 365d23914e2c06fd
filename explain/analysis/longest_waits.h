/*
 * Keeps the few longest single waits, which stand in for the worst requests where there are none.
 */
#pragma once

#include "explain/analysis/explanation.h"

void longest_waits_consider(struct explanation *explanation, uint32_t wait, const stay_vec *stays);
/* Gives each the cause that has most of its time. Call it before the causes are ranked. */
void longest_waits_finish(struct explanation *explanation);
