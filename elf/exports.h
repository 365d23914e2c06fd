/* The symbols that a file defines for others to use. No stripping removes them. */
#pragma once

#include "elf/image.h"

/* Set the first two, and leave the rest zeroes. */
struct elf_exports {
	struct elf_image *image;
	bool has_hidden; /* Take the full table instead, which a stripped file lacks. */
	const struct elf_section *table;
	int index;
	GElf_Sym symbol;
	const char *name;
};

/* Moves on to the next symbol. Returns false if there is none. */
bool elf_exports_next(struct elf_exports *exports);
/* Returns the symbol with this name. Its value is 0 if there is none. */
GElf_Sym elf_exports_find(struct elf_image *image, const char *name);
GElf_Sym elf_exports_find_even_hidden(struct elf_image *image, const char *name);
