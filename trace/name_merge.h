/*
 * Merges the names of numbered threads. Names that differ only in their digits become one, with '#'
 * for each run of digits: "pool-1" and "pool-2" become "pool-#", while a lone "python3" stays.
 */
#pragma once

#include "trace/trace.h"

/* Fills in the `merged` member of each of the trace's names. */
void name_merge_apply(struct trace *trace);
