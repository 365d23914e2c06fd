/*
 * Gives a stack to the stays on a CPU that no sample fell in. A thread that switches often has
 * hardly any others.
 *
 * Spans are alike if they are of one thread and follow a sleep in the same place. The samples of
 * like spans share out those that have none. A sample stands for one period of the sampling clock,
 * so it claims as much of that as its own span did not give it. The spans are then dealt out whole
 * and in time order, each to the sample whose part of all claims holds the span's middle. With two
 * samples that claim the same, four equal spans go to the first, the first, the second and the
 * second.
 */
#pragma once

#include "trace/trace.h"

/* Sets `other` in those spans. */
void lent_samples_apply(struct trace *trace);
