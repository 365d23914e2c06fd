/* Divides a command's wall time over the causes on its critical path. */
#pragma once

#include "explain/analysis/explanation.h"

/* Adds to the explanation's causes, for the time from its from_ns to its to_ns. */
void command_causes_find(struct explanation *explanation);
