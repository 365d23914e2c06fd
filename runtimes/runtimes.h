/*
 * The table of language runtimes. Each has a folder here that fills in a `struct runtime` (see
 * unwind/runtime.h). To add one, make its folder and add it to the table in runtimes.c.
 */
#pragma once

#include "unwind/runtime.h"

/* Ends with NULL. It is what struct unwind_input takes as `runtimes`. */
extern const struct runtime *const all_runtimes[];
