/*
 * Finds the file that a capture means, and its debug files. A file is taken only if it proves to be
 * the right one: by build id, or else by size and mtime or by a debug link's checksum.
 */
#pragma once

#include "symbolize/elf_file.h"

/* Why a file has no names, or too few. */
enum file_trouble {
	FILE_COMPLETE, /* it has its symbols: no more names are to be had */
	FILE_STRIPPED,
	FILE_MISSING,
	FILE_FORBIDDEN,
	FILE_DIFFERS,
	FILE_DAMAGED,
	FILE_UNIDENTIFIED, /* the recorder could not open it, so nothing can prove a match */
};

/*
 * Opens the file with its debug file added, or returns NULL. For CAPTURE_FILE_ELF and the vdso that
 * may be the debug file alone. Sets *trouble in either case.
 */
struct elf_file *locate_file(const struct capture_file *recorded, const struct search_paths *search,
			     enum file_trouble *trouble);
