/* Ranks the waits of all target threads, sets the idle ones aside, and finds their causes. */
#pragma once

#include "explain/analysis/explanation.h"

/* Fills in the explanation's waits, idle places and running time, and adds to its causes. */
void wait_ranking_find(struct explanation *explanation);
