/*
 * A walk is the state of one unwinding: the registers of the frame that it has reached. It keeps
 * track of where each register is, and reads one only when a rule needs it. Every read goes through
 * here, so that the result can list the words that decided it.
 */
#pragma once

#include "unwind/module.h"
#include "unwind/result.h"

enum location_kind {
	IN_INPUT,  /* `value` is the number of an input register */
	IN_MEMORY, /* `value` is its address */
	IN_HAND,   /* `value` is the register's value */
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
	uint32_t known; /* a bit for each of `registers` that is valid */
	struct location registers[UNWIND_REGISTERS];
	/*
	 * Where a frame that was left without the frame pointer would have had its frame record, or
	 * 0. If the frame pointer turns out to point there, the caller's is read from that record.
	 */
	uint64_t skipped_record;
	bool lacked_input; /* this step needed a word or a register that was not given */
};

void walk_init(struct walk *walk, const struct unwind_input *input, struct unwind_result *result);
/* Sorts the result's slots and removes repeats. */
void walk_finish(struct walk *walk);

/* Reads a word of the stack, and lists it as a slot of the result. */
bool walk_read(struct walk *walk, uint64_t address, uint64_t *value);
/*
 * Reads a word without listing it. Use this to search, and then walk_read() the words that settled
 * the matter: the walk may be repeated from the slots alone, where any other peek fails.
 */
bool walk_peek(struct walk *walk, uint64_t address, uint64_t *value);
/* Reads a register of the current frame. `number` may also be REGISTER_PC. */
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

/* The frame that the walk is in. The frames before it in the result are its callees. */
static inline const struct unwind_frame *walk_frame(const struct walk *walk)
{
	return &walk->result->frames[walk->result->frame_count - 1];
}

static inline uint64_t *walk_details(struct walk *walk)
{
	return walk->result->frames[walk->result->frame_count - 1].details;
}

/*
 * Locates the call that would return to `pc`, and gives the rule for that return address. It is
 * NULL if the call is not in a module.
 */
const struct rule *walk_rule_at_return(const struct walk *walk, uint64_t pc,
				       struct unwind_place *place);
