/*
 * Registers and stack bytes to return addresses, by CFI, and by the frame pointer in JIT and Go
 * code. Needs no privileges and touches no process. Stack bytes and ELF files are untrusted.
 *
 * The result lists every input that decided it. Another stack with the same pc, sp, used registers
 * and slot values, under the same mappings, unwinds to the same frames.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Registers are in DWARF's numbering, for the machine that this is built for. */
#if defined(__x86_64__)
enum {
	UNWIND_REGISTERS = 16,
	UNWIND_FP = 6,
	UNWIND_SP = 7
};
#elif defined(__aarch64__)
enum {
	UNWIND_REGISTERS = 32,
	UNWIND_FP = 29,
	UNWIND_SP = 31
};
#endif

enum {
	UNWIND_MAX_FRAMES = 512,
	UNWIND_MAX_SLOTS = 1024
};

/* One ELF file's CFI, read when first needed, and the rules looked up so far. Not thread-safe. */
struct unwind_module;

/*
 * Takes `fd` over. The file is read, never mapped, so that it may shrink meanwhile. Both return
 * NULL for what is not a loadable ELF file of this machine.
 */
struct unwind_module *unwind_module_from_fd(int fd);
/* Leaves `fd` the caller's, who may dup3() an identical copy of the file over it at any time. */
struct unwind_module *unwind_module_borrow_fd(int fd);
/* Copies `image`. */
struct unwind_module *unwind_module_from_memory(const void *image, size_t size);
void unwind_module_destroy(struct unwind_module *module);

/* The file's own virtual address for a file offset, through the PT_LOAD that holds it. */
bool unwind_module_address(const struct unwind_module *module, uint64_t file_offset,
			   uint64_t *address);
/* Copies the build id and returns its size; 0 if there is none or it does not fit. */
size_t unwind_module_build_id(const struct unwind_module *module, uint8_t *id, size_t capacity);
/* Roughly how much memory the module holds, and a way to give it back until next needed. */
size_t unwind_module_memory(const struct unwind_module *module);
void unwind_module_trim(struct unwind_module *module);

/* What an executable mapping holds at some pc. */
struct unwind_place {
	struct unwind_module *module; /* NULL: anonymous code, or a file that could not be read */
	bool anonymous;
	uint64_t address; /* in the module's own terms; the caller's choice if there is none */
	void *owner;      /* the caller's; comes back in the frame */
};

/* Stack bytes. Regions are sorted by address and do not overlap. */
struct unwind_region {
	uint64_t address;
	size_t size;
	const void *data;
};

struct unwind_input {
	uint64_t pc;
	uint64_t registers[UNWIND_REGISTERS];
	uint32_t known_registers; /* a bit for each; sp always is */
	bool in_syscall;          /* pc follows a system call instruction */
	const struct unwind_region *regions;
	size_t region_count;
	/* False if no executable mapping holds `pc`. */
	bool (*locate)(void *context, uint64_t pc, struct unwind_place *place);
	void *context;
};

struct unwind_frame {
	uint64_t pc; /* as it ran, less 1 for a return address or after a syscall */
	struct unwind_place
		place;     /* of that pc; all zeroes if it is in no mapping (the leaf only) */
	uint64_t function; /* the function's start in the module's terms, or 0 */
};

/* An aligned or unaligned 8-byte word of the stack. */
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
	 * Only what mattered: a saved register that no later rule used is not a slot, so that
	 * counters and pointers spilled to the stack do not make equal stacks differ.
	 */
	uint32_t used_registers; /* of the input, besides pc and sp */
	bool slots_complete;     /* false if there were more than fit */
	size_t slot_count;
	struct unwind_slot slots[UNWIND_MAX_SLOTS]; /* sorted by address, each once */
};

void unwind_stack(const struct unwind_input *input, struct unwind_result *result);
