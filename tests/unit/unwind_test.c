/* Unwinds this program's own stack, and compares with the return addresses that callers noted. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "base/alloc.h"
#include "runtimes/runtimes.h"
#include "tests/unit/live_process.h"
#include "tests/unit/test.h"
#include "unwind/machine.h"

#define CALLER __attribute__((noinline)) static void
#define RETURN_ADDRESS ((uint64_t)__builtin_return_address(0))
/* Keeps the call before it from becoming a jump, and `pointer` alive. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum {
	STACK_SIZE = 256 << 10,
};

struct trial {
	struct live_process process;
	VEC(uint64_t) callers; /* root first */
	struct unwind_input input;
	struct unwind_region regions[2];
	uint8_t stacks[2][STACK_SIZE];
	uint64_t interrupted_sp;
	struct unwind_result result, other;
};

/* For signal handlers and coroutines, which take no pointer. */
static struct trial *current;

static struct trial *trial_create(void)
{
	return current = xcalloc(1, sizeof(struct trial));
}

static void trial_destroy(struct trial **trial)
{
	live_process_deinit(&(*trial)->process);
	vec_deinit(&(*trial)->callers);
	free(*trial);
}

#define TRIAL CLEANUP(trial_destroy) struct trial *trial = trial_create()

static void take_registers(const ucontext_t *context, struct unwind_input *input)
{
#if defined(__x86_64__)
	const greg_t *saved = context->uc_mcontext.gregs;
	input->pc = saved[REG_RIP];
	input->registers[3] = saved[REG_RBX];
	input->registers[UNWIND_FP] = saved[REG_RBP];
	input->registers[UNWIND_SP] = saved[REG_RSP];
	memcpy(&input->registers[12], &saved[REG_R12], 4 * sizeof(greg_t));
#else
	input->pc = context->uc_mcontext.pc;
	memcpy(input->registers, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	input->registers[UNWIND_SP] = context->uc_mcontext.sp;
#endif
	input->known_registers = UINT32_MAX;
}

CALLER snapshot(struct trial *trial)
{
	ucontext_t context = { 0 };
	vec_push(&trial->callers, RETURN_ADDRESS);
	getcontext(&context);
	struct unwind_input *input = &trial->input;
	take_registers(&context, input);
	live_process_load(&trial->process, getpid());
	uint64_t starts[] = { input->registers[UNWIND_SP], trial->interrupted_sp };
	input->region_count = starts[1] ? 2 : 1;
	for (size_t i = 0; i < ARRAY_SIZE(starts) && starts[i]; i++)
		trial->regions[starts[1] && starts[i] > starts[!i]] =
			live_process_copy(&trial->process, starts[i], trial->stacks[i], STACK_SIZE);
	input->regions = trial->regions;
	input->locate = live_process_locate;
	input->runtimes = all_runtimes;
	input->context = &trial->process;
	unwind_stack(input, &trial->result);
}

CALLER descend(struct trial *trial, int depth)
{
	vec_push(&trial->callers, RETURN_ADDRESS);
	if (depth)
		descend(trial, depth - 1);
	else
		snapshot(trial);
	KEEP(trial);
}

CALLER with_alloca(struct trial *trial, size_t size)
{
	vec_push(&trial->callers, RETURN_ADDRESS);
	KEEP(size);
	char *room = alloca(size);
	descend(trial, 2);
	KEEP(room);
}

CALLER with_aligned_frame(struct trial *trial, size_t size)
{
	_Alignas(256) char aligned[256] = { 0 };
	char *room = alloca(size);
	vec_push(&trial->callers, RETURN_ADDRESS);
	with_alloca(trial, size);
	KEEP(aligned);
	KEEP(room);
}

CALLER with_large_frame(struct trial *trial)
{
	char room[100000] = { 0 };
	vec_push(&trial->callers, RETURN_ADDRESS);
	with_aligned_frame(trial, 100 + trial->callers.count);
	KEEP(room);
}

static void expect_callers(const struct trial *trial)
{
	const struct unwind_result *result = &trial->result;
	EXPECT_NUMBER(result->end, UNWIND_WHOLE);
	REQUIRE(result->frame_count > trial->callers.count);
	EXPECT_NUMBER(result->frames[0].pc, trial->input.pc);
	for (size_t i = 1; i <= trial->callers.count; i++) {
		const struct unwind_frame *frame = &result->frames[i];
		uint64_t noted = trial->callers.items[trial->callers.count - i];
		/* A handler and a coroutine return to the first byte of their caller. */
		if (i < trial->callers.count || frame->pc != noted)
			EXPECT_NUMBER(frame->pc, noted - 1);
	}
}

static uint64_t function_of(const struct unwind_frame *frame)
{
	return frame->pc - frame->place.address + frame->function;
}

TEST(reaches_the_entry_through_large_aligned_and_variable_frames)
{
	extern char program_entry[] __asm__("_start");
	TRIAL;
	with_large_frame(trial);
	expect_callers(trial);
	EXPECT_NUMBER(function_of(&trial->result.frames[trial->result.frame_count - 1]),
		      (uint64_t)program_entry);
}

static void *run_thread(void *trial)
{
	descend(trial, 200);
	return NULL;
}

TEST(reaches_the_start_of_a_thread)
{
	TRIAL;
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, run_thread, trial) == 0);
	pthread_join(thread, NULL);
	expect_callers(trial);
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
	(void)info;
	struct unwind_input interrupted = { 0 };
	take_registers(context, &interrupted);
	if (number == SIGUSR2)
		current->interrupted_sp = interrupted.registers[UNWIND_SP];
	descend(current, 1);
	KEEP(context);
}

static void expect_whole_from_handler(int number, int flags)
{
	TRIAL;
	AUTO_FREE void *room = xmalloc(STACK_SIZE / 2);
	stack_t stack = { .ss_sp = room, .ss_size = STACK_SIZE / 2 }, old_stack;
	struct sigaction action = { .sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO | flags };
	sigaltstack(&stack, &old_stack);
	struct sigaction old_action;
	sigaction(number, &action, &old_action);
	raise(number);
	sigaction(number, &old_action, NULL);
	sigaltstack(&old_stack, NULL);
	expect_callers(trial);
	size_t found = 0;
	for (size_t i = 0; i < trial->result.frame_count; i++)
		found += trial->result.frames[i].pc == RETURN_ADDRESS - 1;
	EXPECT_NUMBER(found, 1);
}

TEST(passes_through_signal_frames)
{
	expect_whole_from_handler(SIGUSR1, 0);
	expect_whole_from_handler(SIGUSR2, SA_ONSTACK);
}

static void run_coroutine(void)
{
	vec_push(&current->callers, RETURN_ADDRESS);
	descend(current, 1);
	KEEP(current);
}

TEST(a_coroutine_is_whole_at_its_start)
{
	TRIAL;
	AUTO_FREE void *room = xmalloc(STACK_SIZE);
	ucontext_t coroutine, back;
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = room, .ss_size = STACK_SIZE };
	coroutine.uc_link = &back;
	makecontext(&coroutine, run_coroutine, 0);
	swapcontext(&back, &coroutine);
	expect_callers(trial);
	EXPECT_NUMBER(trial->result.frame_count, trial->callers.count + 1);
}

TEST(says_why_a_stack_is_cut_short)
{
	TRIAL;
	descend(trial, UNWIND_MAX_FRAMES);
	EXPECT_NUMBER(trial->result.end, UNWIND_TOO_DEEP);
	EXPECT_NUMBER(trial->result.frame_count, UNWIND_MAX_FRAMES);

	/* A return address that leads to no call, or nowhere, gives no frame. */
	const struct unwind_slot *slot = trial->result.slots;
	while (machine_strip_address(slot->value) != trial->result.frames[1].pc + 1)
		slot++;
	uint64_t wrong[] = { 0, (uint64_t)snapshot + 4, (uint64_t)trial };
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		memcpy(&trial->stacks[0][slot->address - trial->regions[0].address], &wrong[i], 8);
		unwind_stack(&trial->input, &trial->other);
		EXPECT_NUMBER(trial->other.end, UNWIND_NO_RULE);
		EXPECT_NUMBER(trial->other.frame_count, 1);
	}

	trial->regions[0].size = slot->address + 7 - trial->regions[0].address;
	unwind_stack(&trial->input, &trial->other);
	EXPECT_NUMBER(trial->other.end, UNWIND_NO_MEMORY);
	EXPECT_NUMBER(trial->other.frame_count, 1);
}

static void expect_same_again(struct trial *trial)
{
	const struct unwind_result *first = &trial->result, *again = &trial->other;
	unwind_stack(&trial->input, &trial->other);
	EXPECT_NUMBER(again->end, first->end);
	REQUIRE(again->frame_count == first->frame_count && again->slot_count == first->slot_count);
	for (size_t i = 0; i < first->frame_count; i++)
		EXPECT_NUMBER(again->frames[i].pc, first->frames[i].pc);
	CU_ASSERT(!memcmp(again->slots, first->slots, first->slot_count * sizeof(first->slots[0])));
}

TEST(only_the_slots_and_used_registers_matter)
{
	TRIAL;
	with_large_frame(trial);
	const struct unwind_result *result = &trial->result;
	REQUIRE(result->end == UNWIND_WHOLE && result->slots_complete);
	CU_ASSERT(result->slot_count <= 2 * result->frame_count);

	uint64_t seed = 1;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if (number != UNWIND_SP && !(result->used_registers >> number & 1))
			trial->input.registers[number] = test_random(&seed, UINT64_MAX);
	for (size_t i = 0; i < STACK_SIZE; i++)
		trial->stacks[0][i] = (uint8_t)test_random(&seed, 256);
	struct unwind_region words[UNWIND_MAX_SLOTS];
	for (size_t i = 0; i < result->slot_count; i++) {
		const struct unwind_slot *slot = &result->slots[i];
		CU_ASSERT(!i || slot[-1].address < slot->address);
		memcpy(&trial->stacks[0][slot->address - trial->regions[0].address], &slot->value,
		       8);
		words[i] = (struct unwind_region){ slot->address, 8, &slot->value };
	}
	expect_same_again(trial);

	map_foreach (entry, &trial->process.modules)
		if (entry->pointer)
			unwind_module_trim(entry->pointer);
	trial->input.regions = words;
	trial->input.region_count = result->slot_count;
	trial->input.known_registers = result->used_registers;
	expect_same_again(trial);
}
