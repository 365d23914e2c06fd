/*
 * What the unwinder finds: the frames, and every input that decided them. Another stack with the
 * same pc, sp, used registers and slot values, under the same mappings, has the same frames.
 */
#pragma once

#include "unwind/input.h"

enum {
	UNWIND_MAX_FRAMES = 512,
	UNWIND_MAX_SLOTS = 1024
};

struct unwind_frame {
	/* After a call or a system call this is the pc less 1, which lies in that instruction. */
	uint64_t pc;
	struct unwind_place place; /* all zeroes for a leaf that is in no mapping */
	uint64_t function;         /* the module's own address of the function's start, or 0 */
	uint64_t details[2];       /* zeroes, but for what a runtime notes as it leaves the frame */
};

/* An 8-byte word of the stack that decided the result. It need not be aligned. */
struct unwind_slot {
	uint64_t address, value;
};

enum unwind_end {
	UNWIND_WHOLE,     /* reached the entry of the process, thread or coroutine */
	UNWIND_NO_RULE,   /* no CFI, no usable frame pointer, or a return address into nothing */
	UNWIND_NO_MEMORY, /* needed bytes or a register that were not given */
	UNWIND_TOO_DEEP,
};

struct unwind_result {
	enum unwind_end end;
	size_t frame_count;
	struct unwind_frame frames[UNWIND_MAX_FRAMES]; /* leaf first */

	/*
	 * These list only what mattered. A saved register that no later rule used is not a slot, so
	 * counters and pointers spilled to the stack do not make equal stacks differ.
	 */
	uint32_t used_registers; /* of the input, besides pc and sp */
	bool slots_complete;     /* false if there were more than fit */
	size_t slot_count;
	struct unwind_slot slots[UNWIND_MAX_SLOTS]; /* sorted by address, each once */
};
