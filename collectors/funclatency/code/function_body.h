/*
 * The instructions that a call of a function may run at its own level of the stack: in its body, in
 * its cold parts, and in whatever it hands the call on to.
 *
 * Code is followed from the entry, so bytes that nothing leads to, which may be data, are left
 * alone. The cases of a switch and the landing pads of exceptions are led to only by tables. A part
 * that has those is decoded from end to end, and must then show no sign of holding data.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "collectors/funclatency/code/machine_code.h"

/* A jump to `entry`, where calls also begin. */
struct handover {
	struct machine_instruction jump;
	uint64_t entry;
};

struct reached_part {
	struct code_part bounds;
	bool is_function; /* it was entered as one, and not as a piece of another */
	bool has_switch, swept;
};

/* All zeroes is an empty one. */
struct function_body {
	VEC(struct machine_instruction) instructions;
	VEC(struct handover) handovers;

	struct machine_code *code;
	struct error *err;
	VEC(struct reached_part) parts;
	address_list pending;
	struct map starts, ends; /* from an address to the index of the instruction there */
	size_t classified;       /* the computed jumps before this index have been looked at */
	bool has_switch;
};

/* The error continues a sentence that starts with the function's name. */
int function_body_find(struct function_body *body, struct machine_code *code, uint64_t entry,
		       struct error *err);
void function_body_deinit(struct function_body *body);

/* Whether the byte at `address` is in an instruction that does not start there. */
bool function_body_is_inside_instruction(const struct function_body *body, uint64_t address);
