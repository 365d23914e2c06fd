/*
 * One decoded instruction, as far as it matters to where a function ends and where a probe may go.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define INSTRUCTION_MAX_SIZE 15
#define INSTRUCTION_REGISTERS 32

/* Where the processor goes after it. */
enum control {
	CONTROL_NEXT,
	CONTROL_CALL, /* also a system call; either may never come back */
	CONTROL_JUMP,
	CONTROL_BRANCH,   /* to the target or to the next instruction */
	CONTROL_COMPUTED, /* a jump to an address from a register or from memory */
	CONTROL_RETURN,
	CONTROL_TRAP,
};

/* A uprobe replaces its instruction, which the kernel then emulates or runs somewhere else. */
enum probe_fit {
	PROBE_FITS,
	PROBE_FITS_AFTER, /* the kernel refuses this one or gets it wrong, but the next will do */
	PROBE_FITS_NOWHERE,
};

struct machine_instruction {
	uint64_t address;
	/* These three are 0 unless the code itself fixes them. */
	uint64_t target;        /* of a jump or call */
	uint64_t memory;        /* the address that it reads or writes, before any index is added */
	uint64_t constant;      /* an address that it puts in a register */
	uint32_t written;       /* a bit for each general register that it may change */
	uint32_t jump_register; /* the bit of the one that a computed jump takes, or 0 */
	uint8_t size;
	uint8_t control; /* enum control */
	uint8_t fit;     /* enum probe_fit */
	bool indexed;    /* a register is added to `memory` */
	bool loads;      /* it reads memory, at whatever address */
	bool adds;       /* it sums two values, neither of which is a constant */
	bool is_padding;
	bool is_switch; /* the compiler has marked this computed jump as that of a switch */
};
