/* Evaluates DWARF expressions, as far as CFI may use them. */
#pragma once

#include "unwind/walk.h"

/* `cfa` is NULL for the expression that gives the CFA itself. */
bool expression_evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, const uint64_t *cfa,
			 uint64_t *value);
