/*
 * The census is an iterator that the recorder runs over every thread of the machine. One pass gives
 * each thread its storage, and another reports where the targets are when recording starts. After
 * events were lost, a third kind of pass tells which threads lost none.
 */
#pragma once

#include "bpf/record/history.bpf.h"
#include "bpf/record/object.bpf.h"
#include "bpf/record/user_stack.bpf.h"

struct bpf_iter_meta {
	struct seq_file *seq;
} __attribute__((preserve_access_index));

/* Only one iterator runs at a time. */
struct record_census census;

/* The letter that ps would show, or 0 for a thread that is on a CPU. */
static __always_inline char present_state(struct task_struct *task)
{
	if (task->on_cpu)
		return 0;
	if (task_state(task) & TASK_NEW)
		return 'N';
	/* A preempted thread can carry a sleeping state, but then it is still queued. */
	return task->on_rq && !task_is_delayed(task) ? 'R' : state_letter(task_state(task));
}

static __always_inline void census_enrol(struct task_struct *task)
{
	struct thread *thread = enrol(task);
	if (!thread)
		return;
	choose_role(task, thread);
	struct record_cycle *cycle = newest_cycle(thread);
	if (cycle->out_ns || cycle->in_ns)
		return;
	cycle->state = present_state(task);
	*(cycle->state ? &cycle->out_ns : &cycle->in_ns) = bpf_ktime_get_ns();
}

static __always_inline void census_object(struct task_struct *task, const struct pt_regs *regs)
{
	enum first_argument kind = first_argument_of(regs);
	__u64 argument = USER_ARGUMENT_0(regs);
	if (kind == ARGUMENT_FUTEX || kind == ARGUMENT_FUTEX2)
		census.futex = argument;
	if (kind == ARGUMENT_FUTEX) {
		census.futex_operation = USER_ARGUMENT_1(regs);
		census.futex_expected = USER_ARGUMENT_2(regs);
	}
	if (kind == ARGUMENT_FUTEX_LIST) {
		census.futex_list = argument;
		census.futex_count = USER_ARGUMENT_1(regs);
	}
	struct file *file = kind == ARGUMENT_FD ? file_of(task, argument) : NULL;
	if (file)
		describe_descriptor(&census.object, task, argument, file,
				    file_key(task, argument, file));
}

static __always_inline void census_stacks(struct task_struct *task, const struct thread *thread)
{
	long size = bpf_get_task_stack(task, census.kernel.addresses,
				       sizeof(census.kernel.addresses), 0);
	census.kernel.head.number = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	if (!has_user_stack(task, thread))
		return;
	const struct pt_regs *regs = user_registers(task);
	describe_user_state(&census.user, task, regs);
	if (settings.objects)
		census_object(task, regs);
}

SEC("iter/task")
int take_census(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task || task->exit_state)
		return 0;
	if (control.pass == RECORD_PASS_ENROL) {
		census_enrol(task);
		return 0;
	}
	struct thread *thread = thread_of(task);
	if (!is_traced(thread))
		return 0;

	describe_thread(&census.thread, task, thread, 0);
	census.thread.head.state = present_state(task);
	census.kernel.head.number = 0;
	census.user.pc = census.object.key = census.futex = census.futex_list = 0;
	census.futex_operation = census.futex_expected = 0;
	thread->ever_announced = true;
	if (control.pass == RECORD_PASS_SNAPSHOT && census.thread.head.state)
		census_stacks(task, thread);
	bpf_seq_write(ctx->meta->seq, &census, sizeof(census));
	return 0;
}
