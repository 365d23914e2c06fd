/*
 * Rewrites a trace so that a wait leads to what it was really for, where the wakes alone mislead:
 *
 *  1. A sleep that a fatal signal ended was never woken (kills.c).
 *  2. Sleeps that time out and are tried again are one wait (retries.c).
 *  3. Waits that never ended are told from those that were only cut short (stuck.c).
 *  4. A wait that nothing ended goes on through whoever holds its object (holders.c).
 *  5. Spans are cut where the sweep needs that for such links (cuts.c).
 *
 * No thread's time changes its state or its stack, so all totals by own stack stay as they were.
 * Following `other` from any thread at one time still never leads in a circle.
 */
#pragma once

#include "trace/joins/scope.h"
#include "trace/trace.h"

void joins_apply(struct trace *trace, enum join_scope scope);
