/* What the BPF side of every live tool has: the target filter, with its hooks. */
#pragma once

#include "bpf/target.bpf.h"

char LICENSE[] SEC("license") = "GPL";

/* True only while all programs are attached, so that nothing is timed of which half was missed. */
bool live_tracing = false;

SEC("tp_btf/sched_process_fork")
int live_fork(const __u64 *arguments)
{
	target_on_fork((void *)arguments[0], (void *)arguments[1]);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int live_exit(const __u64 *arguments)
{
	target_on_exit((void *)arguments[0]);
	return 0;
}
