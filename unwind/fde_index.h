/* Where the FDEs of a CFI section start. libdw tells a row's addresses but not its function's. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "unwind/unwind.h"

struct fde_index {
	VEC(int32_t) starts; /* sorted, from `base` */
	uint64_t base;
};

/* From the search table of .eh_frame_hdr. False if there is none. */
bool fde_index_from_header(struct fde_index *index, struct unwind_module *module);
void fde_index_from_eh_frame(struct fde_index *index, struct unwind_module *module,
			     struct cursor bytes, uint64_t address);
/* Also empties the FDEs of discarded functions, which linkers leave at address 0. */
void fde_index_from_debug_frame(struct fde_index *index, struct unwind_module *module,
				uint8_t *bytes, size_t size);
void fde_index_deinit(struct fde_index *index);

/* The last start at or before `address`, or 0. */
uint64_t fde_index_find(const struct fde_index *index, uint64_t address);
