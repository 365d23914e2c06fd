/* Files by build id from the servers in $DEBUGINFOD_URLS, through elfutils' client if installed. */
#pragma once

#include "elf/image.h"

/* Both return NULL if there is no server or no such file. The caller checks the build id. */
struct elf_image *debuginfod_debug_file(const struct build_id *id);
struct elf_image *debuginfod_program(const struct build_id *id);
