/* DWARF expressions, rules worked out from code, and files that are not what they should be. */
#include <dwarf.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "runtimes/runtimes.h"
#include "tests/unit/live_process.h"
#include "tests/unit/test.h"
#include "unwind/expression.h"
#include "unwind/module.h"

#define OP(name, operand)                                                                          \
	{                                                                                          \
		.atom = DW_OP_##name, .number = (uint64_t)(operand)                                \
	}
#define FAILS UINT64_C(0xfa11)

/* With sp at 0x1000, where the words 0x1122334455667788 and 7 lie, and the CFA at 0x2000. */
static uint64_t evaluate(const Dwarf_Op *listed)
{
	static const uint64_t words[] = { 0x1122334455667788, 7 };
	struct unwind_region region = { 0x1000, sizeof(words), words };
	struct unwind_input input = { .registers[UNWIND_SP] = 0x1000,
				      .regions = &region,
				      .region_count = 1 };
	AUTO_FREE struct unwind_result *result = xmalloc(sizeof(*result));
	struct walk walk;
	walk_init(&walk, &input, result);
	Dwarf_Op ops[8];
	size_t count = 0;
	for (; listed[count].atom; count++) {
		ops[count] = listed[count];
		ops[count].offset = 3 * count;
	}
	uint64_t cfa = 0x2000, value;
	return expression_evaluate(&walk, ops, count, &cfa, &value) ? value : FAILS;
}

TEST(evaluates_dwarf_expressions)
{
	static const struct {
		uint64_t value;
		Dwarf_Op ops[8];
	} cases[] = {
		{ 7, { { DW_OP_breg0 + UNWIND_SP, 8, 0, 0 }, OP(deref, 0) } },
		{ 0x7788, { OP(constu, 0x1000), OP(deref_size, 2) } },
		{ 0x1ff8, { OP(call_frame_cfa, 0), OP(plus_uconst, -8) } },
		{ 2, { OP(lit5, 0), OP(lit3, 0), OP(minus, 0) } },
		{ (uint64_t)-2, { OP(lit5, 0), OP(lit3, 0), OP(swap, 0), OP(minus, 0) } },
		{ 2, { OP(lit1, 0), OP(lit2, 0), OP(lit3, 0), OP(rot, 0) } },
		{ 1, { OP(lit1, 0), OP(lit2, 0), OP(lit3, 0), OP(pick, 2) } },
		{ 1, { OP(consts, -1), OP(lit0, 0), OP(lt, 0) } },
		{ (uint64_t)-4, { OP(consts, -16), OP(lit2, 0), OP(shra, 0) } },
		{ 0, { OP(lit1, 0), OP(constu, 64), OP(shl, 0) } },
		{ 1ULL << 63, { OP(consts, INT64_MIN), OP(consts, -1), OP(div, 0) } },
		{ 4, { OP(lit4, 0), OP(lit1, 0), OP(bra, 3), OP(lit9, 0) } },
		{ 9, { OP(lit4, 0), OP(lit0, 0), OP(bra, 3), OP(lit9, 0) } },
		{ FAILS, { OP(skip, -3) } },
		{ FAILS, { OP(lit1, 0), OP(skip, -6) } },
		{ FAILS, { OP(lit1, 0), OP(lit0, 0), OP(mod, 0) } },
		{ FAILS, { OP(lit1, 0), OP(plus, 0) } },
		{ FAILS, { OP(constu, 0x1009), OP(deref, 0) } },
		{ FAILS, { OP(breg0, 0) } },
		{ FAILS, { OP(bregx, 1000) } },
		{ FAILS, { OP(lit1, 0), OP(lit1, 0), OP(call2, 0) } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_NUMBER(evaluate(cases[i].ops), cases[i].value);
}

TEST(refuses_what_is_no_program)
{
	char header[200];
	AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	REQUIRE(read(self, header, sizeof(header)) == sizeof(header));
	CU_ASSERT_PTR_NULL(unwind_module_from_memory(header, sizeof(header)));
	CU_ASSERT_PTR_NULL(unwind_module_from_memory(header, 0));
	AUTO_CLOSE int text = open("Makefile", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int folder = open(".", O_RDONLY | O_CLOEXEC);
	CU_ASSERT_PTR_NULL(unwind_module_borrow_fd(text));
	CU_ASSERT_PTR_NULL(unwind_module_borrow_fd(folder));
	CU_ASSERT_PTR_NULL(unwind_module_borrow_fd(-1));
	CU_ASSERT(fcntl(text, F_GETFD) >= 0);
}

#if defined(__x86_64__)

/* Never run, and without CFI. Each label marks a return address or an instruction. */
__asm__(".text\n"
	"	call 1f; call 2f; call 3f; ud2\n"
	"1:	push %rbx; sub $32, %rsp; call *%rax\n"
	"bare_plain: add $32, %rsp; pop %rbx; ret\n"

	"2:	push %rbx; push %r12; push %r13; call *%rax\n"
	"bare_no_return:\n"
	"3:	push %rbp; mov %rsp, %rbp; sub %rdi, %rsp; call *%rax\n"
	"bare_alloca: leave; ret\n"

	"	push %rbx; call *%rax\n"
	"bare_tail_call: pop %rbx; jmp *%rdx\n"

	"	push %rbp; syscall; test %eax, %eax; jnz 4f; xor %ebp, %ebp; call *%rax\n"
	"bare_like_clone:\n"
	"4:	pop %rbp; ret\n");

static void expect_frame(struct live_process *process, const char *label, unsigned base,
			 int32_t size)
{
	struct unwind_place place;
	REQUIRE(live_process_locate(process, (uint64_t)label, &place) && place.module);
	const struct rule *rule =
		unwind_module_rule(place.module, all_runtimes, place.address, PC_RETURN);
	EXPECT_NUMBER(rule->kind, RULE_STEP);
	EXPECT_NUMBER(rule->from_cfi, false);
	EXPECT_NUMBER(rule->cfa.base, base);
	EXPECT_NUMBER(rule->cfa.offset, size);
}

TEST(works_frames_out_from_code)
{
	extern const char bare_plain[], bare_no_return[], bare_alloca[], bare_tail_call[],
		bare_like_clone[];
	CLEANUP(live_process_deinit) struct live_process process = { 0 };
	live_process_load(&process, getpid());
	expect_frame(&process, bare_plain, UNWIND_SP, 48);
	expect_frame(&process, bare_no_return, UNWIND_SP, 32);
	expect_frame(&process, bare_alloca, UNWIND_FP, 16);
	expect_frame(&process, bare_tail_call, UNWIND_SP, 16);
	expect_frame(&process, bare_like_clone, UNWIND_SP, 16);
}

#endif
