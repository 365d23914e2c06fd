/* Finds causes in folded lines that a user gave us, which have chains but no timelines. */
#pragma once

#include "explain/analysis/causes.h"
#include "explain/rules/folded_parts.h"

/*
 * Fills in and ranks empty causes, whose stacks will be those of `parts`. The values of the lines
 * may be fractions and the time of a cause is an integer, so the values are scaled. Returns what
 * one `ns` of a cause stands for, in the unit of the lines.
 */
double folded_causes_find(struct causes *causes, struct folded_parts *parts, bool keep_idle);
