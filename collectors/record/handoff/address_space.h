/*
 * The executable mappings of a process at one moment. A space never changes, so
 * the thread that unwinds can work on the past while the present moves on.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/vec.h"
#include "collectors/record/handoff/code_file.h"

struct mapping {
	uint64_t start, end, offset;
	struct code_file *file;
};

struct address_space {
	atomic_uint references;
	uint64_t layout; /* a hash: equal for spaces that map the same files at the same places */
	VEC(struct mapping) mappings; /* by address */
};

struct address_space *address_space_create(void);
struct address_space *address_space_share(struct address_space *space);
/* NULL does nothing. */
void address_space_release(struct address_space *space);

/*
 * Replaces *space by one with `mapping` over whatever was there. Returns whether anything changed.
 * The kernel reports no unmapping, so a mapping stays until another takes its place.
 */
bool address_space_map(struct address_space **space, const struct mapping *mapping);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
