/*
 * One look at a process, through /proc. It may block for as long as the process's memory is locked.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "capture/records.h"
#include "collectors/record/options.h"

/* The process to look at, and what is known of it already. */
struct inspection_request {
	struct capture_process record; /* only its id, pid, parent and flags */
	uint32_t parent_pid;           /* or 0 */
	uint64_t start_stack;          /* tells this program from the process's next one; or 0 */
	bool is_traced;                /* so its title is worth watching */
	bool is_parent;                /* it is looked at only as the parent of another */
	/* What BPF saw at an exec. `program` is empty for a process that was met later. */
	struct buf program, command_line;
	uint64_t folder_inode;
};

void inspection_request_deinit(struct inspection_request *request);

/* What a look found. Texts that it did not find are empty. */
struct inspection {
	struct capture_process record;
	uint32_t parent_pid;
	bool is_parent;
	uint64_t time_ns;
	bool is_whole; /* or else it only looked at the title */
	bool has_title, has_ended;
	bool may_lack_files; /* a later look may find more of them */
	struct buf title, program, cgroup;
	struct buf arguments; /* each ends with a NUL */
};

/* With `whole` false it looks only at the title. */
struct inspection inspection_make(struct inspection_request *request, enum argument_policy policy,
				  bool whole);
void inspection_deinit(struct inspection *inspection);
