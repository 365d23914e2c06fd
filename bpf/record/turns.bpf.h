/*
 * Who had a CPU while a traced thread waited for it. Switches between two outsiders are no events,
 * so each CPU keeps the last few, and sends them when a traced thread turns out to have waited.
 */
#pragma once

#include "bpf/record/thread.bpf.h"

/* `thread` is NULL for the idle task. */
static __always_inline void turn_end(struct workspace *work, const struct task_struct *task,
				     const struct thread *thread, __u64 now)
{
	struct record_turn *turn = &work->turns[bounded(work->turn_count++, CPU_TURNS)];
	turn->end_ns = work->last_turn_ns = now;
	turn->head.flags = task->flags & PF_KTHREAD ? RECORD_KERNEL_THREAD : 0;
	if (thread)
		turn->identity = thread->identity;
	else
		turn->identity.key = key_of(task, thread);
}

/* Sends the turns that ended after `since_ns` and have not been sent, the latest first. */
__noinline int send_turns(__u32 cpu, __u64 since_ns)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu))
		return 0;
	for (__u32 age = 1; age <= CPU_TURNS; age++) {
		struct record_turn *turn =
			&out.work->turns[bounded(out.work->turn_count - age, CPU_TURNS)];
		if (turn->end_ns && turn->end_ns <= since_ns)
			break;
		turn->head.kind = RECORD_TURN;
		if (turn->end_ns)
			bpf_ringbuf_output(out.ring, turn, sizeof(*turn),
					   wakeup_flag(&out, sizeof(*turn)));
		turn->end_ns = 0;
	}
	return 0;
}
