/* Rules from .eh_frame and .debug_frame, through libdw. */
#pragma once

#include "unwind/fde_index.h"
#include "unwind/rule.h"

struct cfi_section {
	bool opened;
	Dwarf_CFI *frames; /* NULL if the file has none */
	struct fde_index index;
};

struct cfi {
	struct cfi_section eh, debug;
	/* A file made up of .debug_frame alone, since libdw loads every debug section it sees. */
	void *debug_image;
	Elf *debug_elf;
	Dwarf *debug_dwarf;
};

/* False if no FDE covers `address`. */
bool cfi_rule(struct unwind_module *module, uint64_t address, struct rule *rule);
void cfi_deinit(struct cfi *cfi);
