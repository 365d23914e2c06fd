/* What DWARF says about an address: the functions inlined there, and source lines. */
#pragma once

#include "elf/image.h"
#include "symbolize/symbol.h"

struct debug_info;

/* `shared` is the part that dwz moved to a file of its own, or NULL. Neither image is kept. */
struct debug_info *debug_info_create(const struct elf_image *image, const struct elf_image *shared,
				     bool with_lines);
void debug_info_destroy(struct debug_info *info);

/*
 * Fills in the scopes of `place`, at least one, and `offset` if a function holds the address. A
 * function is NULL where DWARF has no name. Strings live as long as `info`.
 */
void debug_info_find(struct debug_info *info, uint64_t address, struct elf_place *place);
