/* Rules from the function table that every Go program carries, stripped or not (Go 1.18 on). */
#pragma once

#include "base/cursor.h"
#include "unwind/rule.h"

struct go_table {
	bool opened;
	uint64_t text; /* the address that functions count from */
	size_t function_count;
	size_t flags_offset; /* in a function's record */
	uint8_t quantum;     /* of instruction sizes */
	struct cursor names, values, functions;
};

/* False if `address` is not in Go code. */
bool go_rule(struct unwind_module *module, uint64_t address, enum pc_kind kind, struct rule *rule);
