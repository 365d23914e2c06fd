/*
 * The executable mappings of a process at one moment. An address space never changes once it is
 * made: a new mapping makes a new one. So the translator can unwind a stack with the mappings of
 * its time, while the drain has already moved on. Both threads hold references to them.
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
	/* This hash is equal for spaces that map the same files at the same addresses. */
	uint64_t layout;
	VEC(struct mapping) mappings; /* These are sorted by address. */
};

struct address_space *address_space_create(void);
struct address_space *address_space_share(struct address_space *space);
/* Drops a reference. It does nothing if `space` is NULL. */
void address_space_release(struct address_space *space);

/*
 * Replaces *space by one with `mapping` over whatever was there. Returns whether anything changed.
 * The kernel reports no unmapping, so a mapping stays until another takes its place.
 */
bool address_space_map(struct address_space **space, const struct mapping *mapping);

/* Returns the mapping that holds the address, or NULL. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
