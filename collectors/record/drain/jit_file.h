/*
 * Stands for all the generated code of one process, and opens the files in which its runtime names
 * that code: a perf map in the process's /tmp, or a jitdump file.
 */
#pragma once

#include <sys/types.h>

#include "collectors/record/handoff/code_file.h"

struct jit_file {
	struct code_file code;
	/* This is the process's root, for as long as a perf map may yet appear in it. */
	int root_fd;
	uid_t owner;
	uint64_t born_realtime_ns;
};

/* `inner_pid` is the process's id in its own pid namespace. */
struct jit_file *jit_file_create(uint64_t serial, uint32_t pid, uint32_t inner_pid);
void jit_file_destroy(struct jit_file *jit);

/* Looks for the perf map, unless it has been found already. */
void jit_file_find_perf_map(struct jit_file *jit);
/* Looks one last time, because the process has exited or has run another program. */
void jit_file_end(struct jit_file *jit);
