/*
 * The addresses at which the functions of a CFI section start. Each has an FDE (frame description
 * entry) there. libdw finds the rule for an address, but does not tell where its function starts.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "elf/image.h"

struct fde_index {
	VEC(int32_t) starts; /* sorted offsets from `base` */
	uint64_t base;
};

/* Reads the search table of .eh_frame_hdr, or returns false if there is none. */
bool fde_index_from_header(struct fde_index *index, const struct elf_image *image);
/* The other two go through all of a section. `address` is where its bytes are loaded. */
void fde_index_from_eh_frame(struct fde_index *index, const struct elf_image *image,
			     struct cursor bytes, uint64_t address);
/* This one also empties the FDEs of discarded functions, which linkers leave at address 0. */
void fde_index_from_debug_frame(struct fde_index *index, const struct elf_image *image,
				uint8_t *bytes, size_t size);
void fde_index_deinit(struct fde_index *index);

/* The last start at or before `address`, or 0. */
uint64_t fde_index_find(const struct fde_index *index, uint64_t address);
