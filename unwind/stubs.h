/*
 * Recognises code by its bytes: calls, system calls, and the few assembly stubs of C libraries and
 * of Go at which a stack does something unusual. Each machine's folder has its own stubs.c.
 */
#pragma once

#include "unwind/rule.h"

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
	STUB_SIGNAL_RETURN, /* where a signal handler returns to */
	STUB_COROUTINE_END, /* where makecontext has its function return to */
	STUB_CLONE_RESULT,  /* just after clone, in code that both parent and child run */
	STUB_CLONE_CHILD,   /* where a new thread calls its first function */
};

enum stub machine_stub(const struct code_window *code, enum pc_kind kind);
/* These two tell what the instruction that ends at the pc is. */
enum call_kind machine_call_before(const struct code_window *code);
bool machine_syscall_before(const struct code_window *code);

/* The offset of a register or of REGISTER_PC in a signal frame, from sp after the handler. */
uint32_t machine_signal_offset(unsigned number);
