/*
 * Go parks goroutines without the kernel. In a trace that does not follow them, the threads below
 * them sleep in Go's scheduler, and who woke whom there says nothing about the program.
 */
#pragma once

#include "explain/analysis/explanation.h"

/* Notes such a program in the answer. If the answer rests on those sleeps, that is all it says. */
void unseen_goroutines_find(struct answer *answer, const struct explanation *explanation);
