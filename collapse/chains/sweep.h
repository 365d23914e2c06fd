/* Takes the forest through a trace, from its end to its start. */
#pragma once

#include "collapse/chains/chain_builder.h"

/* Adds the lines of every sleep that has a waker. */
void sweep_sleeps(struct ledger *ledger);
