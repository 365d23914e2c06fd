/* Reads the functions that an ELF file lists, in any of its tables, into a symbol_table. */
#pragma once

#include "elf/go_table.h"
#include "elf/image.h"
#include "symbolize/symbol_table.h"

/* Adds .symtab and the dynamic symbols. Their names stay in the image. */
void elf_symbols_add(struct symbol_table *table, const struct elf_image *image);
/* Adds the functions of Go's own table. Their names stay in that. */
void elf_symbols_add_go(struct symbol_table *table, const struct go_table *go);
