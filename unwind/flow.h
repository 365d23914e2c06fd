/*
 * Rules for code that has no tables (musl, assembly stubs), from following its instructions and
 * what they do to the stack. Each gives up rather than guess.
 */
#pragma once

#include "unwind/rule.h"

/* Whether `address` is in the straight run of code at which a process starts. */
bool flow_is_in_entry_stub(struct unwind_module *module, uint64_t address, enum pc_kind kind);
bool flow_is_in_plt(struct unwind_module *module, uint64_t address);

/* From the code between `address` and a return, or else between the function's entry and it. */
bool flow_rule(struct unwind_module *module, uint64_t address, enum pc_kind kind,
	       struct rule *rule);
/* The first of those only. */
bool flow_rule_ahead(struct unwind_module *module, uint64_t address, enum pc_kind kind,
		     struct rule *rule);

/* The nearest start of a function at or before `address`, and the next one. */
bool flow_find_entry(struct unwind_module *module, uint64_t address, uint64_t *entry,
		     uint64_t *next);
