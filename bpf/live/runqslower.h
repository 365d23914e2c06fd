/* What runqslower's BPF programs send. */
#pragma once

#include "bpf/types.h"

struct runq_event {
	__u64 time_ns; /* when it got the CPU */
	__u64 wait_ns;
	__u32 pid, tid, previous_tid, cpu;
	char comm[16], previous_comm[16];
};
