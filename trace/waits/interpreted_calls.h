/*
 * What the frames of an interpreted language's own library say about a stack. Such a function is
 * known by its file and the last part of its name, as "queue.py get": the name alone says little,
 * and only some versions keep its class.
 */
#pragma once

#include "trace/stacks.h"
#include "trace/waits/wait_rules.h"

/*
 * Goes outwards from the innermost interpreted frame for as long as each has a rule of the scope
 * IN_LIBRARY_CODE. Returns the last such rule and sets the index of its frame, or returns NULL.
 */
const struct wait_rule *interpreted_calls_rule(const struct stacks *stacks, struct stack stack,
					       size_t *index);

/* Whether the stack is in a callback of an event loop, which can do nothing else meanwhile. */
bool interpreted_calls_hold_loop(const struct stacks *stacks, struct stack stack);
