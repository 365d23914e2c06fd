/*
 * The registers and calling conventions of the machine that this is built for, x86-64 or arm64.
 * Registers go by DWARF's numbers.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum {
	UNWIND_REGISTERS = 16,
	UNWIND_FP = 6,
	UNWIND_SP = 7
};
#define MACHINE_ELF EM_X86_64
#define MACHINE_CALLEE_SAVED 0xf048U /* rbx, rbp, r12 to r15 */
#define MACHINE_RETURN_COLUMN 16
#define MACHINE_HAS_LINK_REGISTER false
#elif defined(__aarch64__)
enum {
	UNWIND_REGISTERS = 32,
	UNWIND_FP = 29,
	UNWIND_SP = 31
};
#define MACHINE_ELF EM_AARCH64
#define MACHINE_CALLEE_SAVED 0x3ff80000U /* x19 to x29 */
#define MACHINE_RETURN_COLUMN 30
#define MACHINE_HAS_LINK_REGISTER true
#endif

enum {
	MACHINE_WORD = 8,
	/* A frame pointer points at a frame record: the caller's one, then the return address. */
	MACHINE_FRAME_RECORD_SIZE = 2 * MACHINE_WORD,
};

/* The register that holds a system call's result has the same number on both machines. */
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
