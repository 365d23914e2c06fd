/*
 * The state of one unwinding. A register is tracked by where it is, and read only when a rule
 * needs it; every read goes through here and is noted in the result.
 */
#pragma once

#include "unwind/rule.h"

enum location_kind {
	IN_INPUT,  /* `value` is the number of an input register */
	IN_MEMORY, /* `value` is its address */
	IN_HAND,
};

struct location {
	uint64_t value;
	enum location_kind kind;
};

struct walk {
	const struct unwind_input *input;
	struct unwind_result *result;
	const struct unwind_region *region; /* the last one read */

	uint64_t pc, sp;
	enum pc_kind pc_kind;
	uint32_t known; /* which of `registers` */
	struct location registers[UNWIND_REGISTERS];
	uint64_t skipped_record; /* of a frame that may have kept a frame pointer, or 0 */
	bool starved;            /* a read failed in this step */
};

void walk_init(struct walk *walk, const struct unwind_input *input, struct unwind_result *result);
/* Puts the slots in order. */
void walk_finish(struct walk *walk);

bool walk_read(struct walk *walk, uint64_t address, uint64_t *value);
/* Reads without making a slot. What is seen may only stop the walk, and must then be read. */
bool walk_peek(struct walk *walk, uint64_t address, uint64_t *value);
/* Also takes REGISTER_PC. */
bool walk_register(struct walk *walk, uint64_t number, uint64_t *value);

static inline void walk_place_register(struct walk *walk, unsigned number, struct location location)
{
	walk->registers[number] = location;
	walk->known |= 1U << number;
}

static inline bool walk_locate(const struct walk *walk, uint64_t pc, struct unwind_place *place)
{
	*place = (struct unwind_place){ 0 };
	return walk->input->locate(walk->input->context, pc, place);
}

/* Evaluates a DWARF expression. `cfa` is NULL for the one that gives the CFA. */
bool walk_evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, const uint64_t *cfa,
		   uint64_t *value);

/* Steps out of the newest frame, which is in generated code. */
bool walk_step_generated(struct walk *walk);
/* Likewise from a RULE_GO_SWITCH, over to the goroutine's stack. */
bool walk_step_to_goroutine(struct walk *walk);
