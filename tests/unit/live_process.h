/* A live process as the unwinder's input, for tests. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"
#include "unwind/unwind.h"

struct live_process_mapping {
	uint64_t start, end;
	uint64_t address; /* of `start`, in the module's terms */
	bool executable, anonymous;
	struct unwind_module *module;
};

struct live_process {
	pid_t pid;
	int memory;
	VEC(struct live_process_mapping) mappings;
	struct map modules; /* by inode */
	VEC(int) files;     /* the descriptors that the modules borrow */
};

/* Reads the mappings, for the first time or again. A new process is all zeroes. */
void live_process_load(struct live_process *process, pid_t pid);
void live_process_deinit(struct live_process *process);
bool live_process_locate(void *process, uint64_t pc, struct unwind_place *place);
/* Copies from `address` up to the end of its mapping or of `buffer`. */
struct unwind_region live_process_copy(struct live_process *process, uint64_t address, void *buffer,
				       size_t size);
