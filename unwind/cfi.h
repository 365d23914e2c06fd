/*
 * Rules from CFI (call frame information), the tables that compilers leave in .eh_frame or
 * .debug_frame. libdw parses them.
 */
#pragma once

#include "unwind/fde_index.h"
#include "unwind/rule.h"

struct cfi_section {
	bool opened;
	Dwarf_CFI *frames; /* NULL if the file has none */
	struct fde_index index;
};

/* All zeroes is one that has read nothing yet. It must not outlast the image's next unload. */
struct cfi {
	struct cfi_section eh, debug;
	size_t copied_size; /* an estimate of the copies that we and libdw have made */
	/* libdw loads every debug section that it sees, so it gets a file of just .debug_frame. */
	void *debug_image;
	Elf *debug_elf;
	Dwarf *debug_dwarf;
};

/* Returns false if no CFI covers the address. */
bool cfi_rule(struct cfi *cfi, const struct rule_query *query, struct rule *rule);
size_t cfi_memory(const struct cfi *cfi);
void cfi_deinit(struct cfi *cfi);
