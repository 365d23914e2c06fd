/* Some distributions keep a stripped file's symbols in it, compressed, as .gnu_debugdata. */
#pragma once

#include "elf/image.h"

/* The small ELF file that this section holds, or NULL. The caller destroys it. */
struct elf_image *debugdata_open(const struct elf_image *image);
