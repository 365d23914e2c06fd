/*
 * Rules for code that has no unwind tables, such as musl and assembly stubs. They come from
 * following the code's instructions and what those do to the stack. Each function gives up rather
 * than guess.
 */
#pragma once

#include "unwind/function_starts.h"
#include "unwind/rule.h"

/* Whether the address is in the straight run of code at which a process starts. */
bool code_flow_is_in_entry_stub(const struct rule_query *query);

/* Follows the code from the address on to a return. */
bool code_flow_rule_ahead(const struct rule_query *query, struct rule *rule);
/* The same or, if that finds no return, from the function's start to the address. */
bool code_flow_rule(const struct rule_query *query, struct function_starts *starts,
		    struct rule *rule);
