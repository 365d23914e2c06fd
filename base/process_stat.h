/* What /proc/PID/stat tells of a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct process_stat {
	uint64_t start_realtime_ns;
	/* Its first thread's stack; 0 without the right to trace it, or if that has ended. */
	uint64_t start_stack;
	uint64_t start_code; /* the lowest address of its program's code */
	uint32_t parent_pid;
};

/* `folder` is a descriptor of /proc/PID. Returns false if the process has gone. */
bool process_stat_read(int folder, struct process_stat *stat);
