/* What criticalstat's BPF programs send. */
#pragma once

#include "bpf/types.h"

#define SECTION_MAX_FRAMES 96

struct section_event {
	__u64 time_ns; /* of its end */
	__u64 length_ns;
	/*
	 * Return addresses. The caller is 0 if it began as the CPU left idle; the parent, if
	 * unknown.
	 */
	__u64 start_caller, start_parent;
	__u32 pid, tid, cpu, frame_count;
	char comm[16];
	__u64 frames[SECTION_MAX_FRAMES]; /* at its end, leaf first */
};
