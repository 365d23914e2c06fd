/*
 * Hands libdw a small ELF file in memory with only the DWARF that names need. Given the real file,
 * libdw would inflate every section with zlib, which is most of the cost of naming a capture; older
 * releases cannot read zstd; and it would open whatever path the file names for its dwz part.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/image.h"

struct dwarf_image {
	Dwarf *dwarf; /* NULL if there is none to read */
	Elf *elf;
	char *memory;
	size_t size;
};

void dwarf_image_init(struct dwarf_image *dwarf, const struct elf_image *image, bool with_lines);
void dwarf_image_deinit(struct dwarf_image *dwarf);
