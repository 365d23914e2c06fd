/*
 * Decodes an instruction as far as it matters to the stack: where it goes next, and what it does to
 * registers. Each machine's folder has its own decode.c.
 */
#pragma once

#include <stddef.h>

#include "unwind/machine.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_RETURN,
	FLOW_LEAVE,    /* a tail call through the GOT */
	FLOW_COMPUTED, /* a jump through a register: a switch, or a tail call */
	FLOW_STOP,
};

enum effect_kind {
	EFFECT_SET,     /* subject = base + offset */
	EFFECT_LOAD,    /* subject = *(base + offset) */
	EFFECT_STORE,   /* *(base + offset) = subject */
	EFFECT_CLOBBER, /* subject = something that we do not follow */
};

/* The subject of a store whose value is not a whole register. */
#define NO_REGISTER 0xff

struct effect {
	uint8_t kind, subject, base;
	int32_t offset;
};

enum {
	MAX_INSTRUCTION_SIZE = 16,
};

struct instruction {
	uint8_t size, flow, effect_count;
	struct effect effects[3];
	uint64_t target; /* of a direct call or jump, or an address that it computes; else 0 */
};

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
				   unsigned subject, unsigned base, int32_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct effect){ kind, (uint8_t)subject, (uint8_t)base, offset };
}

/* False for bytes that are no whole instruction. */
bool machine_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out);
