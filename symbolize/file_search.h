/*
 * Finds the file that a capture means, and its debug files. A file is taken only if it proves to be
 * the right one: by build id, or else by size and mtime or by a debug link's checksum.
 */
#pragma once

#include "capture/records.h"
#include "elf/image.h"

/* Where else to look for files. All zeroes means this machine's usual places. */
struct search_paths {
	const char *sysroot;
	const char *const *debug_dirs;
	size_t debug_dir_count;
};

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
 * Each of these returns an image for the caller to destroy, or NULL. `path` is that of the program
 * or library, as the traced process saw it.
 */

/* The recorded file itself or, failing that, its debug file. On failure *trouble says why. */
struct elf_image *file_search_recorded(const struct capture_file *recorded,
				       const struct search_paths *paths,
				       enum file_trouble *trouble);
/* The separate debug file of `program`. */
struct elf_image *file_search_debug(const struct elf_image *program, const char *path,
				    const struct search_paths *paths);
/* The part of the DWARF of `debug` that dwz has moved to a file which several programs share. */
struct elf_image *file_search_shared(const struct elf_image *debug, const char *path,
				     const struct search_paths *paths);
