/*
 * unwind-steps COMMAND...
 *
 * Single-steps a command's threads, notes each call and signal as it happens, and compares that
 * true stack with the unwinder's at every instruction. Prints how many were whole, cut short and
 * wrong, and on standard error where. x86-64 only.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "runtimes/runtimes.h"
#include "tests/unit/live_process.h"

#if defined(__x86_64__)

struct caller {
	uint64_t pc; /* as the frame must have it */
	uint64_t sp; /* the call is over once sp is above this */
};

struct thread {
	VEC(struct caller) callers;
	uint64_t pc, sp;
	bool signalled;
};

enum verdict {
	WHOLE,
	CUT_SHORT,
	WRONG,
};

struct checker {
	struct live_process process;
	struct map threads, reported;
	uint64_t counts[WRONG + 1];
	uint8_t stack[128 << 10];
	struct unwind_result result;
};

static void follow_calls(struct thread *thread, uint64_t pc, const struct unwind_region *stack)
{
	uint64_t sp = stack->address, top = 0;
	memcpy(&top, stack->data, sizeof(top));
	while (thread->callers.count && vec_last(&thread->callers)->sp < sp)
		thread->callers.count--;
	if (thread->signalled) {
		vec_push(&thread->callers, (struct caller){ thread->pc, sp + 8 });
		vec_push(&thread->callers, (struct caller){ top, sp });
	} else if (sp == thread->sp - 8 && top - thread->pc - 2 < 8 && pc - thread->pc > 2 &&
		   pc != top) {
		vec_push(&thread->callers, (struct caller){ top - 1, sp });
	}
	thread->pc = pc;
	thread->sp = sp;
	thread->signalled = false;
}

static enum verdict judge(const struct thread *thread, const struct unwind_result *result)
{
	size_t depth = thread->callers.count;
	if (result->frame_count > depth + 1)
		return WRONG;
	for (size_t i = 1; i < result->frame_count; i++)
		if (result->frames[i].pc != thread->callers.items[depth - i].pc)
			return WRONG;
	if (result->end != UNWIND_WHOLE)
		return CUT_SHORT;
	return result->frame_count == depth + 1 ? WHOLE : WRONG;
}

static void report(struct checker *checker, enum verdict verdict)
{
	const struct unwind_result *result = &checker->result;
	const struct unwind_frame *frame =
		&result->frames[verdict == WRONG ? 0 : result->frame_count - 1];
	if (!map_slot(&checker->reported, frame->pc)->value++)
		fprintf(stderr, "%s at %#" PRIx64 " (%#" PRIx64 " in its file), %zu frames\n",
			verdict == WRONG ? "wrong" : "cut short", frame->pc, frame->place.address,
			result->frame_count);
}

static void check(struct checker *checker, pid_t tid, struct thread *thread)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
		return;
	if ((int64_t)r.orig_rax >= 0 || !checker->process.pid)
		live_process_load(&checker->process, tid);
	struct unwind_region stack =
		live_process_copy(&checker->process, r.rsp, checker->stack, sizeof(checker->stack));
	if (!stack.size)
		return;
	follow_calls(thread, r.rip, &stack);
	struct unwind_input input = {
		.pc = r.rip,
		.registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
			       r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 },
		.known_registers = UINT32_MAX,
		.in_syscall = (int64_t)r.orig_rax >= 0,
		.regions = &stack,
		.region_count = 1,
		.locate = live_process_locate,
		.runtimes = all_runtimes,
		.context = &checker->process,
	};
	unwind_stack(&input, &checker->result);
	enum verdict verdict = judge(thread, &checker->result);
	checker->counts[verdict]++;
	if (verdict != WHOLE)
		report(checker, verdict);
}

static void on_stop(struct checker *checker, pid_t tid, int status)
{
	struct map_entry *entry = map_slot(&checker->threads, (uint64_t)tid);
	if (!entry->pointer) {
		entry->pointer = xcalloc(1, sizeof(struct thread));
		ptrace(PTRACE_SETOPTIONS, tid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	}
	struct thread *thread = entry->pointer;
	long signal =
		WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
	check(checker, tid, thread);
	thread->signalled = signal; /* the command must handle all that it gets */
	ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	pid_t command = fork();
	if (!command) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			_exit(77);
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	AUTO_FREE struct checker *checker = xcalloc(1, sizeof(*checker));
	int status, outcome = 1;
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			on_stop(checker, tid, status);
		else if (tid == command && WIFEXITED(status))
			outcome = WEXITSTATUS(status);
	}
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", checker->counts[WHOLE],
	       checker->counts[CUT_SHORT], checker->counts[WRONG]);
	map_foreach (entry, &checker->threads) {
		vec_deinit(&((struct thread *)entry->pointer)->callers);
		free(entry->pointer);
	}
	map_deinit(&checker->threads);
	map_deinit(&checker->reported);
	live_process_deinit(&checker->process);
	return outcome;
}

#else

int main(void)
{
	return 77;
}

#endif
