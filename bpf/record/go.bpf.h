/*
 * Go keeps the running goroutine in a register, and the bounds of its stack in that goroutine's
 * first two words. Its runtime switches to the thread's own stack for much of its work, and only
 * the frame pointers lead back from there.
 */
#pragma once

#include "bpf/record/arch.bpf.h"

#if defined(__TARGET_ARCH_x86)
#define GO_GOROUTINE(saved) ((saved)->r14)
#define GO_FRAME_POINTER(saved) ((saved)->bp)
#else
#define GO_GOROUTINE(saved) ((saved)->regs[28])
#define GO_FRAME_POINTER(saved) ((saved)->regs[29])
#endif

enum {
	GO_MAX_STACK_SIZE = 1 << 30,
	GO_MAX_RUNTIME_FRAMES = 48,
	/* How much of the goroutine's stack to take around its frame pointer. */
	GO_BYTES_BELOW = 1024,
	GO_BYTES_ABOVE = 8192,
};

/* The top of the stack that sp is on, if the thread is in Go code; else 0. */
static __always_inline __u64 go_stack_top(const struct pt_regs *regs)
{
	struct {
		__u64 low, high, guard;
	} stack;
	__u64 sp = regs->sp;
	if (bpf_probe_read_user(&stack, sizeof(stack), (void *)GO_GOROUTINE(regs)) ||
	    sp < stack.low || sp >= stack.high || stack.high - stack.low > GO_MAX_STACK_SIZE)
		return 0;
	/* The guard lies just above the bottom, unless it is set to ask for a preemption. */
	return stack.guard - stack.low - 1 < RECORD_PAGE_SIZE || stack.guard >> 63 ? stack.high : 0;
}

/* The first frame pointer that leads off the stack from `sp` to `top`, or 0. */
__noinline __u64 go_foreign_frame(__u64 fp, __u64 sp, __u64 top)
{
	for (int i = 0; i < GO_MAX_RUNTIME_FRAMES; i++) {
		if (fp < sp || fp >= top)
			return fp;
		if (bpf_probe_read_user(&fp, sizeof(fp), (void *)fp))
			break;
	}
	return 0;
}
