/* Recognises the C libraries' and Go's assembly stubs by their code. */
#include "unwind/stubs.h"

#if defined(__x86_64__)

#include <string.h>
#include <sys/ucontext.h>

#include "unwind/instruction.h"

#define STARTS(code, text) (memcmp(code, text, sizeof(text) - 1) == 0)

#define SYSCALL "\x0f\x05"
#define LOAD_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00" /* mov $15, %rax */
#define LOAD_SIGRETURN_SHORT "\xb8\x0f\x00\x00\x00"
#define START_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24" /* mov %rbx, %rsp; mov (%rsp), %rdi */
#define ENDBR "\xf3\x0f\x1e\xfa"
#define CLEAR_FP "\x31\xed"

bool machine_syscall_before(const struct code_window *code)
{
	return STARTS(code->bytes + CODE_BEFORE - 2, SYSCALL);
}

enum call_kind machine_call_before(const struct code_window *code)
{
	enum call_kind kind = CALL_NONE;
	for (size_t size = 2; size <= 7; size++) {
		const uint8_t *start = code->bytes + CODE_BEFORE - size;
		struct instruction instruction;
		if ((*start != 0xe8 && *start != 0xff) ||
		    !machine_decode(start, size, 0, &instruction) || instruction.size != size ||
		    instruction.flow != FLOW_CALL)
			continue;
		if (*start == 0xff)
			return CALL_INDIRECT;
		kind = CALL_DIRECT;
	}
	return kind;
}

static bool is_signal_return(const uint8_t *pc, enum pc_kind kind)
{
	if (STARTS(pc, LOAD_SIGRETURN SYSCALL) || STARTS(pc, LOAD_SIGRETURN_SHORT SYSCALL))
		return kind != PC_SYSCALL;
	const uint8_t *call = kind == PC_SYSCALL ? pc - 2 : pc;
	return kind != PC_RETURN && (STARTS(call - 7, LOAD_SIGRETURN SYSCALL) ||
				     STARTS(call - 5, LOAD_SIGRETURN_SHORT SYSCALL));
}

/* The code from clone's system call to where the child goes its own way. */
static const struct {
	const char *code;
	size_t size;
	size_t shared_size; /* run by both parent and child */
	size_t child_start; /* 0 where tables describe the child */
} clones[] = {
	/* glibc: test; jl error; je child; ret. The jl's distance varies. */
	{ SYSCALL "\x48\x85\xc0\x7c?\x74\x01\xc3" CLEAR_FP, 12, 9, 10 },
	/* musl: test; jnz parent; and the child pops its argument. */
	{ SYSCALL "\x85\xc0\x75?" CLEAR_FP "\x5f", 9, 6, 6 },
	/* Go: cmp; je child; store the result. */
	{ SYSCALL "\x48\x83\xf8\x00\x74?\x89\x44\x24", 11, 8, 0 },
};

static bool matches(const uint8_t *code, const char *pattern, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (pattern[i] != '?' && code[i] != (uint8_t)pattern[i])
			return false;
	return true;
}

/* The child clears the frame pointer, calls its function and exits. */
static bool child_reaches(const uint8_t *at, const uint8_t *pc, enum pc_kind kind)
{
	struct instruction instruction;
	for (bool exited = false; at < pc - (kind != PC_EXACT) && !exited; at += instruction.size) {
		exited = STARTS(at, SYSCALL);
		if (!machine_decode(at, (size_t)(pc + CODE_AFTER - at), 0, &instruction) ||
		    (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CALL) ||
		    (exited && kind != PC_SYSCALL))
			return false;
	}
	return at == pc;
}

static enum stub clone_stub(const struct code_window *code, enum pc_kind kind)
{
	const uint8_t *pc = code->bytes + CODE_BEFORE;
	for (const uint8_t *at = pc - 2; at >= code->bytes; at--) {
		for (size_t i = 0; *at == 0x0f && i < sizeof(clones) / sizeof(clones[0]); i++) {
			if (!matches(at, clones[i].code, clones[i].size))
				continue;
			if (pc < at + clones[i].shared_size)
				return kind == PC_RETURN ? STUB_NONE : STUB_CLONE_RESULT;
			if (clones[i].child_start &&
			    child_reaches(at + clones[i].child_start, pc, kind))
				return STUB_CLONE_CHILD;
		}
	}
	return STUB_NONE;
}

enum stub machine_stub(const struct code_window *code, enum pc_kind kind)
{
	const uint8_t *pc = code->bytes + CODE_BEFORE;
	if (is_signal_return(pc, kind))
		return STUB_SIGNAL_RETURN;
	if (STARTS(pc, START_CONTEXT) || STARTS(pc, ENDBR START_CONTEXT))
		return STUB_COROUTINE_END;
	return clone_stub(code, kind);
}

uint32_t machine_signal_offset(unsigned number)
{
	static const uint8_t places[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					  REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	return offsetof(ucontext_t, uc_mcontext.gregs) + places[number] * sizeof(greg_t);
}

#endif
