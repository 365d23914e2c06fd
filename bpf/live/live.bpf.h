/* What the BPF side of every live tool has: the target filter, with its hooks. */
#pragma once

#include "bpf/target.bpf.h"

char LICENSE[] SEC("license") = "GPL";

/* True only while all programs are attached, so that nothing is timed of which half was missed. */
bool live_tracing = false;

/* Unlike the fork tracepoint, this one runs with interrupts off, so the kernel never skips it. */
SEC("tp_btf/sched_wakeup_new")
int live_birth(const __u64 *arguments)
{
	target_on_birth((void *)arguments[0]);
	return 0;
}

/* If this is skipped, a dead process stays marked until its id is used again. */
SEC("tp_btf/sched_process_exit")
int live_exit(const __u64 *arguments)
{
	const struct task_struct *task = (void *)arguments[0];
	target_on_death(task, task_pid(task), task_tid(task));
	return 0;
}
