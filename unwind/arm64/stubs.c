/* Recognises the kernel's, the C libraries' and Go's assembly stubs by their code. */
#include "unwind/stubs.h"

#if defined(__aarch64__)

#include <signal.h>
#include <string.h>

#include "unwind/instruction.h"

#define SYSCALL 0xd4000001U
#define LOAD_SIGRETURN 0xd2801168U /* mov x8, #139 */
#define LOAD_CLONE 0xd2801b88U     /* mov x8, #220 */
#define LOAD_CLONE3 0xd2803668U    /* mov x8, #435 */
#define TEST_RESULT 0xf100001fU    /* cmp x0, #0 */
#define TEST_RESULT_GO 0xeb1f001fU /* cmp x0, xzr */
#define TAKE_CONTEXT 0xaa1303e0U   /* mov x0, x19 */
#define HINT 0xd503201fU
#define RETURN 0xd65f03c0U

enum {
	FIRST_WORD = -CODE_BEFORE / 4,
};

/* The instruction `index` places after the pc. */
static uint32_t word(const struct code_window *code, int index)
{
	uint32_t value = 0;
	if (index >= FIRST_WORD && index < CODE_AFTER / 4)
		memcpy(&value, &code->bytes[CODE_BEFORE + 4 * index], sizeof(value));
	return value;
}

static struct instruction decode(const struct code_window *code, int index)
{
	uint32_t value = word(code, index);
	struct instruction instruction;
	machine_decode((const uint8_t *)&value, sizeof(value), 0, &instruction);
	return instruction;
}

static bool branches_on_result(uint32_t instruction)
{
	return (instruction & 0xfe00001f) == 0xb4000000; /* cbz or cbnz x0 */
}

bool machine_syscall_before(const struct code_window *code)
{
	return word(code, -1) == SYSCALL;
}

enum call_kind machine_call_before(const struct code_window *code)
{
	if (decode(code, -1).flow != FLOW_CALL)
		return CALL_NONE;
	return word(code, -1) >> 26 == 0x25 ? CALL_DIRECT : CALL_INDIRECT;
}

/* fork and vfork are clones too, but their child goes on with the same stack. */
static bool is_thread_clone(const struct code_window *code, int call)
{
	bool loads_number = false;
	for (int i = call - 1; i >= call - 8; i--) {
		if (word(code, i) == 0x910003e1 ||
		    word(code, i) == 0xd2800001) /* mov x1, sp or #0 */
			return false;
		loads_number |= word(code, i) == LOAD_CLONE || word(code, i) == LOAD_CLONE3;
	}
	uint32_t next = word(code, call + 1);
	return word(code, call) == SYSCALL && loads_number &&
	       (next == TEST_RESULT || next == TEST_RESULT_GO || branches_on_result(next));
}

static enum stub clone_stub(const struct code_window *code, enum pc_kind kind)
{
	if (kind != PC_RETURN &&
	    (is_thread_clone(code, -1) ||
	     (is_thread_clone(code, -2) && !branches_on_result(word(code, -1)))))
		return STUB_CLONE_RESULT;
	/* musl: svc; cbz x0, child; ret; and the child, which calls its function and exits. */
	int child = 0;
	while (child > FIRST_WORD && word(code, child - 1) != RETURN) {
		enum flow flow = decode(code, --child).flow;
		bool exited = word(code, child) == SYSCALL && (child != -1 || kind != PC_SYSCALL);
		if ((flow != FLOW_NEXT && flow != FLOW_CALL) || exited)
			return STUB_NONE;
	}
	return branches_on_result(word(code, child - 2)) && is_thread_clone(code, child - 3)
		       ? STUB_CLONE_CHILD
		       : STUB_NONE;
}

enum stub machine_stub(const struct code_window *code, enum pc_kind kind)
{
	int start = kind == PC_SYSCALL ? -2 : kind == PC_EXACT && word(code, 0) == SYSCALL ? -1 : 0;
	if (word(code, start) == LOAD_SIGRETURN && word(code, start + 1) == SYSCALL)
		return STUB_SIGNAL_RETURN;
	start = (word(code, 0) & 0xfffff01f) == HINT; /* a landing pad, or a nop in its place */
	if (kind == PC_RETURN && machine_call_before(code) == CALL_NONE &&
	    word(code, start) == TAKE_CONTEXT && branches_on_result(word(code, start + 1)))
		return STUB_COROUTINE_END;
	return clone_stub(code, kind);
}

/* x0 to x30, sp and pc lie in a row. */
uint32_t machine_signal_offset(unsigned number)
{
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) +
	       number * sizeof(uint64_t);
}

#endif
