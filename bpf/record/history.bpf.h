/*
 * The last few sleeps of threads that are not traced. A thread is followed from the moment that it
 * wakes a traced one, but the wait that it ends is already over: only its history can explain that.
 * Every switch of the machine pays for this, so stacks are taken only for sleeps that may matter.
 */
#pragma once

#include "bpf/record/kernel_stack.bpf.h"
#include "bpf/record/thread.bpf.h"

enum {
	NOTABLE_SLEEP_NS = 1000 * 1000,
	NOTABLE_KERNEL_SLEEP_NS = 50 * 1000
};

static __always_inline struct record_cycle *newest_cycle(struct thread *thread)
{
	return &thread->history[thread->newest % RECORD_HISTORY];
}

static __always_inline void history_switch_out(struct thread *thread, char state, __u64 now)
{
	thread->newest++;
	struct record_cycle *cycle = newest_cycle(thread);
	cycle->out_ns = now;
	cycle->wake_ns = cycle->in_ns = 0;
	cycle->state = state;
	cycle->has_stacks = false;
}

static __always_inline void history_switch_in(struct thread *thread, __u64 now)
{
	newest_cycle(thread)->in_ns = now;
}

/* After a missed switch, nothing before it can be trusted. */
static __always_inline void history_forget(struct thread *thread)
{
	for (int i = 0; i < RECORD_HISTORY; i++)
		thread->history[i].out_ns = thread->history[i].in_ns = 0;
}

/* Notes the wake, and returns the sleep if it deserves its stacks. */
static __always_inline struct record_cycle *history_wake(struct task_struct *task,
							 struct thread *thread)
{
	struct record_cycle *cycle = newest_cycle(thread);
	if (cycle->in_ns || cycle->wake_ns || !cycle->out_ns || cycle->state == 'R')
		return NULL;
	cycle->wake_ns = bpf_ktime_get_ns();
	bool in_kernel = cycle->state == 'D' || (task->flags & PF_KTHREAD);
	__u64 notable_ns = in_kernel ? NOTABLE_KERNEL_SLEEP_NS : NOTABLE_SLEEP_NS;
	return cycle->wake_ns - cycle->out_ns >= notable_ns || cycle->state == 'N' ? cycle : NULL;
}

__noinline int send_cycle(__u32 cpu, __u64 key, const struct record_cycle *cycle)
{
	struct outlet out;
	if (!cycle || !outlet_open_on(&out, cpu))
		return false;
	if (!cycle->out_ns && !cycle->in_ns)
		return true;
	struct record_earlier_cycle *message = bpf_ringbuf_reserve(out.ring, sizeof(*message), 0);
	if (!message)
		return false;
	message->head = (struct record_head){ .time_ns = bpf_ktime_get_ns(), .kind = RECORD_CYCLE };
	message->key = key;
	message->cycle = *cycle;
	bpf_ringbuf_submit(message, wakeup_flag(&out, sizeof(*message)));
	return true;
}

/* Follows the running thread from now on. */
static __always_inline void adopt(const struct outlet *out, struct task_struct *task,
				  struct thread *thread)
{
	thread->role = RECORD_FOLLOWED;
	bool sent = send_thread(out, task, thread, NULL, 0);
	for (__u32 age = 1; sent && age <= RECORD_HISTORY; age++)
		sent = send_cycle(out->cpu, thread->identity.key,
				  &thread->history[(thread->newest + age) % RECORD_HISTORY]);
	if (!sent) {
		count_lost_event(out);
		mark_lost(thread);
	}
}
