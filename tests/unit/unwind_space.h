/* A live process as the unwinder's input, for tests. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"
#include "unwind/unwind.h"

struct space_mapping {
	uint64_t start, end;
	uint64_t address; /* of `start`, in the module's terms */
	bool executable, anonymous;
	struct unwind_module *module;
};

struct space {
	pid_t pid;
	int memory;
	VEC(struct space_mapping) mappings;
	struct map modules; /* by inode */
};

/* Reads the mappings, for the first time or again. A new space is all zeroes. */
void space_load(struct space *space, pid_t pid);
void space_deinit(struct space *space);
bool space_locate(void *space, uint64_t pc, struct unwind_place *place);
/* Copies from `address` up to the end of its mapping or of `buffer`. */
struct unwind_region space_copy(struct space *space, uint64_t address, void *buffer, size_t size);
