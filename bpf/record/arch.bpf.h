/* What the recorder needs to know of each architecture. */
#pragma once

#include "bpf/record/record.h"

enum {
	SYSCALL_NONE = -1
};

/* What a system call's first argument is, for those that sleep on something with a name. */
enum first_argument {
	ARGUMENT_OTHER,
	ARGUMENT_FD,
	ARGUMENT_FUTEX,
	ARGUMENT_FUTEX2, /* the second argument is the expected value, and there is no operation */
	ARGUMENT_FUTEX_LIST,
	ARGUMENT_POLLFDS
};

#if defined(__TARGET_ARCH_x86)

enum {
	KERNEL_STACK_SIZE = 16384,
	DWARF_SP = 7,
	SYSCALL_FCNTL = 72,
	SYSCALL_FLOCK = 73,
};

/* Only the outermost frame of a system call lies above the kernel's random stack offset. */
#define SYSCALL_STACK_FLOATS true

static __always_inline long user_syscall(const struct pt_regs *regs)
{
	return (long)regs->orig_ax < 0 ? SYSCALL_NONE : (long)regs->orig_ax;
}

#define USER_PC(regs) ((regs)->ip)
#define USER_ARGUMENT_0(regs) ((regs)->di)
#define USER_ARGUMENT_1(regs) ((regs)->si)
#define USER_ARGUMENT_2(regs) ((regs)->dx)
#define THREAD_POINTER(task) ((task)->thread.fsbase)

static __always_inline void copy_registers(__u64 *to, const struct pt_regs *regs)
{
	to[0] = regs->ax, to[1] = regs->dx, to[2] = regs->cx, to[3] = regs->bx;
	to[4] = regs->si, to[5] = regs->di, to[6] = regs->bp, to[7] = regs->sp;
	to[8] = regs->r8, to[9] = regs->r9, to[10] = regs->r10, to[11] = regs->r11;
	to[12] = regs->r12, to[13] = regs->r13, to[14] = regs->r14, to[15] = regs->r15;
}

/* clang-format off */
static const __u8 first_arguments[512] = {
	[0] = ARGUMENT_FD,   [1] = ARGUMENT_FD,   /* read, write */
	[7] = ARGUMENT_POLLFDS, [271] = ARGUMENT_POLLFDS,
	[16 ... 20] = ARGUMENT_FD,                /* ioctl, pread, pwrite, readv, writev */
	[40] = ARGUMENT_FD,  [42 ... 47] = ARGUMENT_FD, /* sendfile, connect to recvmsg */
	[72 ... 75] = ARGUMENT_FD, [77] = ARGUMENT_FD,  /* fcntl, flock, fsync, fdatasync, ftruncate */
	[202] = ARGUMENT_FUTEX,
	[217] = ARGUMENT_FD,                      /* getdents64 */
	[277] = ARGUMENT_FD, [285] = ARGUMENT_FD, /* sync_file_range, fallocate */
	[288] = ARGUMENT_FD,                      /* accept4 */
	[295 ... 296] = ARGUMENT_FD, [327 ... 328] = ARGUMENT_FD, /* preadv, pwritev */
	[299] = ARGUMENT_FD, [306 ... 307] = ARGUMENT_FD, /* recvmmsg, syncfs, sendmmsg */
	[449] = ARGUMENT_FUTEX_LIST, [455] = ARGUMENT_FUTEX2, /* futex_waitv, futex_wait */
};
/* clang-format on */

#else

enum {
	KERNEL_STACK_SIZE = 16384,
	DWARF_SP = 31,
	SYSCALL_FCNTL = 25,
	SYSCALL_FLOCK = 32,
};

#define SYSCALL_STACK_FLOATS false

static __always_inline long user_syscall(const struct pt_regs *regs)
{
	return regs->syscallno < 0 ? SYSCALL_NONE : regs->syscallno;
}

#define USER_PC(regs) ((regs)->pc)
#define USER_ARGUMENT_0(regs) ((regs)->orig_x0)
#define USER_ARGUMENT_1(regs) ((regs)->regs[1])
#define USER_ARGUMENT_2(regs) ((regs)->regs[2])
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)

static __always_inline void copy_registers(__u64 *to, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(to, RECORD_REGISTERS * sizeof(*to), regs);
}

/* clang-format off */
static const __u8 first_arguments[512] = {
	[25] = ARGUMENT_FD,  [29] = ARGUMENT_FD, [32] = ARGUMENT_FD, /* fcntl, ioctl, flock */
	[46 ... 47] = ARGUMENT_FD,                /* ftruncate, fallocate */
	[61] = ARGUMENT_FD,  [63 ... 71] = ARGUMENT_FD, /* getdents64, read to sendfile */
	[73] = ARGUMENT_POLLFDS,
	[82 ... 84] = ARGUMENT_FD,                /* fsync, fdatasync, sync_file_range */
	[98] = ARGUMENT_FUTEX,
	[202 ... 203] = ARGUMENT_FD, [242] = ARGUMENT_FD, /* accept, connect, accept4 */
	[206 ... 207] = ARGUMENT_FD, [211 ... 212] = ARGUMENT_FD, /* sendto to recvmsg */
	[243] = ARGUMENT_FD, [267] = ARGUMENT_FD, [269] = ARGUMENT_FD, /* recvmmsg, syncfs, sendmmsg */
	[286 ... 287] = ARGUMENT_FD,              /* preadv2, pwritev2 */
	[449] = ARGUMENT_FUTEX_LIST, [455] = ARGUMENT_FUTEX2, /* futex_waitv, futex_wait */
};
/* clang-format on */

#endif

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline enum first_argument first_argument_of(const struct pt_regs *regs)
{
	__u64 number = user_syscall(regs);
	barrier_var(number);
	return number < sizeof(first_arguments) ? first_arguments[number] : ARGUMENT_OTHER;
}
