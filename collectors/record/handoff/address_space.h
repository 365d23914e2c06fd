/*
 * The executable mappings of a process at one moment. A space never changes, so
 * the thread that unwinds can work on the past while the present moves on.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/vec.h"
#include "collectors/record/drain/mapped_files.h"

struct mapping {
	uint64_t start, end, offset;
	struct code_file *file;
};

struct space {
	atomic_uint references;
	uint64_t layout; /* a hash: equal for spaces that map the same files at the same places */
	VEC(struct mapping) mappings; /* by address */
};

struct space *space_create(void);
struct space *space_share(struct space *space);
/* NULL does nothing. */
void space_release(struct space *space);

/*
 * Replaces *space by one with `mapping` over whatever was there. Returns whether anything changed.
 * The kernel reports no unmapping, so a mapping stays until another takes its place.
 */
bool space_map(struct space **space, const struct mapping *mapping);

const struct mapping *space_find(const struct space *space, uint64_t address);
