/* What the unwinder is given: registers, stack bytes, and a way to tell what code is at a pc. */
#pragma once

#include <stddef.h>

#include "unwind/machine.h"

struct runtime;
struct unwind_module;
struct walk;

/* What an executable mapping holds at some pc. */
struct unwind_place {
	struct unwind_module *module; /* NULL for anonymous code, or for an unreadable file */
	bool anonymous;               /* no file describes it: a runtime generated it */
	uint64_t address; /* the module's own address; without a module, the caller's choice */
	void *owner;      /* the caller's own, which comes back in the frame */
};

/* A run of stack bytes that were copied from `address`. */
struct unwind_region {
	uint64_t address;
	size_t size;
	const void *data;
};

enum generated_step {
	GENERATED_NOT_LEFT, /* The walk has not moved, and the frame pointer is to be tried. */
	GENERATED_LEFT,
	GENERATED_HAS_NO_CALLER,
};

struct unwind_input {
	uint64_t pc;
	uint64_t registers[UNWIND_REGISTERS];
	uint32_t known_registers;            /* a bit for each; sp is always known */
	bool in_syscall;                     /* pc follows a system call instruction */
	const struct unwind_region *regions; /* sorted by address, and not overlapping */
	size_t region_count;
	/* Returns false if no executable mapping holds `pc`. */
	bool (*locate)(void *context, uint64_t pc, struct unwind_place *place);
	/* If this is not NULL, it is asked before each step by the frame pointer. */
	enum generated_step (*step_in_generated_code)(void *context, struct walk *walk);
	void *context;
	/*
	 * The language runtimes to allow for, ending with NULL: see unwind/runtime.h. A module
	 * remembers its rules, so every stack that passes through it must come with the same list.
	 */
	const struct runtime *const *runtimes;
};
