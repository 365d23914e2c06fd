/* Which functions are running at a place in V8's bytecode or compiled code, and where in their
 * scripts. */
#pragma once

#include "runtimes/trust.h"
#include "runtimes/v8/functions.h"

struct v8_scope {
	uint64_t shared; /* a SharedFunctionInfo, or 0 if it has not been found */
	uint32_t position;
};

struct v8_place {
	struct trust trust;
	uint32_t count; /* It is 0 in code that is no function's, as a regular expression's. */
	struct v8_scope scopes[]; /* innermost first */
};

/*
 * `function` is the frame's JSFunction or 0. Bytecode does not say whose it is, so it must be given
 * the first time. It may since have moved or died, and counts only if it still leads to that code.
 *
 * Both return NULL if no such code is there. The result is valid until that place is next asked
 * for.
 */
const struct v8_place *v8_place_in_bytecode(struct v8_heap *heap, uint64_t bytecode,
					    uint32_t offset, uint64_t function, uint64_t now_ns);
/* For a return address, `pc` is that less 1. */
const struct v8_place *v8_place_in_compiled(struct v8_heap *heap, uint64_t pc, uint64_t function,
					    uint64_t now_ns);
void v8_places_forget(struct v8_heap *heap);
