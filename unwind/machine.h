/* What differs between x86-64 and arm64: conventions, instructions, and well-known stubs. */
#pragma once

#include <elf.h>

#include "unwind/rule.h"

#if defined(__x86_64__)
#define MACHINE_ELF EM_X86_64
#define MACHINE_CALLEE_SAVED 0xf048U /* rbx, rbp, r12 to r15 */
#define MACHINE_RETURN_COLUMN 16
#define MACHINE_HAS_LINK_REGISTER false
#elif defined(__aarch64__)
#define MACHINE_ELF EM_AARCH64
#define MACHINE_CALLEE_SAVED 0x3ff80000U /* x19 to x29 */
#define MACHINE_RETURN_COLUMN 30
#define MACHINE_HAS_LINK_REGISTER true
#endif

/* Holds a system call's result on both. */
#define MACHINE_RESULT_REGISTER 0

/* A return address without its pointer authentication code. */
static inline uint64_t machine_strip_address(uint64_t address)
{
#if defined(__aarch64__)
	register uint64_t link __asm__("x30") = address;
	__asm__("hint #7" : "+r"(link)); /* xpaclri, or nothing on a CPU that does not sign */
	return link;
#else
	return address;
#endif
}

/* The code on both sides of a pc, with zeroes where the file has none. */
enum {
	CODE_BEFORE = 48,
	CODE_AFTER = 16,
};

struct code_window {
	uint8_t bytes[CODE_BEFORE + CODE_AFTER];
};

enum stub {
	STUB_NONE,
	STUB_SIGNAL_RETURN,
	STUB_COROUTINE_END, /* where makecontext has its function return to */
	STUB_CLONE_RESULT,  /* after clone, before parent and child part */
	STUB_CLONE_CHILD,
};

enum stub machine_stub(const struct code_window *code, enum pc_kind kind);
enum call_kind machine_call_before(const struct code_window *code);
bool machine_syscall_before(const struct code_window *code);

/* Where a signal frame holds a register, or REGISTER_PC, from sp at the handler's return. */
uint32_t machine_signal_offset(unsigned number);

/* An instruction, as far as it matters to the stack. */
enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_RETURN,
	FLOW_LEAVE,    /* a jump through the GOT, which the target returns for */
	FLOW_COMPUTED, /* a jump within the function, or a tail call */
	FLOW_STOP,
};

enum effect_kind {
	EFFECT_SET,   /* subject = base + offset */
	EFFECT_LOAD,  /* subject = *(base + offset) */
	EFFECT_STORE, /* *(base + offset) = subject */
	EFFECT_CLOBBER,
};

/* The subject of a store of something else. */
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
	uint64_t target; /* of a direct call or jump, or an address that it takes; else 0 */
};

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
				   unsigned subject, unsigned base, int32_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct effect){ kind, (uint8_t)subject, (uint8_t)base, offset };
}

/* False for bytes that are no whole instruction. */
bool machine_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out);
