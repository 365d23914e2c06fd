/*
 * The census is an iterator that the recorder runs over every thread of the machine. One pass gives
 * each thread its storage, and another reports where the targets are when recording starts. After
 * events were lost, a third kind of pass tells which threads lost none. The last two serve the
 * search for holders: see holds.bpf.h.
 */
#pragma once

#include "bpf/record/history.bpf.h"
#include "bpf/record/holds.bpf.h"
#include "bpf/record/user_stack.bpf.h"

/*
 * By thread key. BPF cannot read the memory of a thread that is not running, but the recorder can.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, RECORD_MAX_WANTED);
	__type(key, __u64);
	__type(value, struct record_polled);
} polled_files SEC(".maps");

enum {
	MOST_FOLLOWED_THREADS = 64
};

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

/* Finds the one file that a sleeping thread polls, if that is known. */
static __always_inline bool find_polled(const struct thread *thread, __u64 *fd)
{
	__u64 key = thread->identity.key;
	const struct record_polled *read = bpf_map_lookup_elem(&polled_files, &key);
	struct record_polled polled =
		read && read->switches == census.switches ? *read : thread->polled;
	*fd = polled.fd;
	return polled.switches == census.switches;
}

static __always_inline void census_object(struct task_struct *task, const struct thread *thread)
{
	const struct pt_regs *regs = user_registers(task);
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
	if (kind == ARGUMENT_POLLFDS && USER_ARGUMENT_1(regs) == 1) {
		census.poll_list = argument;
		if (find_polled(thread, &argument))
			kind = ARGUMENT_FD;
	}
	struct file *file = kind == ARGUMENT_FD ? file_of(task, argument) : NULL;
	if (!file)
		return;
	describe_descriptor(&census.object, task, argument, file, file_key(task, argument, file));
	if (control.pass == RECORD_PASS_HOLDS)
		describe_hold(&census.hold, (__u64)file, user_syscall(regs),
			      census.object.side == RECORD_ACCEPTED ||
				      census.object.side == RECORD_LISTENING);
}

static __always_inline void census_stacks(struct task_struct *task, const struct thread *thread)
{
	long size = bpf_get_task_stack(task, census.kernel.addresses,
				       sizeof(census.kernel.addresses), 0);
	census.kernel.head.number = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	census.thread_pointer = THREAD_POINTER(task);
	if (has_user_stack(task, thread))
		describe_user_state(&census.user, task, user_registers(task));
}

/* Whether the thread is in a long sleep that has not been looked at before. */
static __always_inline bool is_newly_stuck(struct task_struct *task, struct thread *thread)
{
	__u64 switches = task->nvcsw + task->nivcsw;
	if (thread->waiting_since_ns >= control.long_before_ns ||
	    thread->reported_switches == switches + 1 || present_state(task) != 'S')
		return false;
	thread->reported_switches = switches + 1;
	return true;
}

/*
 * Follows an outsider that the recorder wants. Returns whether to report it. Of a process that has
 * very many threads, or without following, only the first thread is named.
 */
static __always_inline bool follow_if_wanted(struct task_struct *task, struct thread *thread)
{
	__u64 by_pid = record_follow_key(thread->identity.pid, true);
	__u64 by_tid = record_follow_key(thread->identity.tid, false);
	bool itself = bpf_map_lookup_elem(&wanted, &by_tid);
	if (is_traced(thread) || !thread->selectable || (task->flags & PF_KTHREAD) ||
	    !(itself || bpf_map_lookup_elem(&wanted, &by_pid)))
		return false;
	if (!settings.follow || (!itself && task->signal->live.counter > MOST_FOLLOWED_THREADS))
		return itself || task->pid == task->tgid;
	thread->role = RECORD_FOLLOWED;
	thread->announced = false;
	for (__u32 age = 0; age < RECORD_HISTORY; age++)
		census.history[age] = thread->history[(thread->newest + 1 + age) % RECORD_HISTORY];
	return true;
}

static __always_inline bool is_reported(struct task_struct *task, struct thread *thread)
{
	if (control.pass == RECORD_PASS_FOLLOW)
		return follow_if_wanted(task, thread);
	return is_traced(thread) &&
	       (control.pass != RECORD_PASS_HOLDS || is_newly_stuck(task, thread));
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
	if (!thread || !is_reported(task, thread))
		return 0;

	describe_thread(&census.thread, task, thread, 0);
	census.thread.head.state = present_state(task);
	census.kernel.head.number = 0;
	census.user.pc = census.object.key = census.futex = census.futex_list = 0;
	census.futex_operation = census.futex_expected = census.poll_list = 0;
	census.hold = (struct record_hold){ 0 };
	census.switches = task->nvcsw + task->nivcsw;
	thread->ever_announced = true;
	if (census.thread.head.state && settings.objects && has_user_stack(task, thread))
		census_object(task, thread);
	if (census.thread.head.state &&
	    (control.pass == RECORD_PASS_SNAPSHOT || control.pass == RECORD_PASS_FOLLOW))
		census_stacks(task, thread);
	if (control.pass != RECORD_PASS_HOLDS || census.hold.key ||
	    record_may_be_mutex(census.futex_operation, census.futex_expected))
		bpf_seq_write(ctx->meta->seq, &census, sizeof(census));
	return 0;
}
