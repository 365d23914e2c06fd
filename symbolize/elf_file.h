/*
 * The names in one ELF file: its symbol tables, .gnu_debugdata, PLT stubs, Go's function table, and
 * its DWARF or that of its separate debug file. Each is read when first needed. The file is
 * untrusted: damage costs only its own names. Addresses are the file's own, as nm prints them.
 *
 * One file is for one thread at a time. Returned strings live as long as the file.
 */
#pragma once

#include "symbolize/file_search.h"
#include "symbolize/symbol.h"

struct elf_file;

enum elf_detail {
	ELF_INLINED = 1,
	ELF_LINES = 2,
};

/* Takes `fd` over. These return NULL for what is not an ELF file. */
struct elf_file *elf_file_from_fd(int fd);
/* Copies `image`. */
struct elf_file *elf_file_from_memory(const void *image, size_t size);
/* Opens only a regular file. */
struct elf_file *elf_file_open(const char *path);
/*
 * Finds the file that a capture means and adds its debug file, or returns NULL. For
 * CAPTURE_FILE_ELF and the vdso, the debug file alone may stand in for it. Sets *trouble in either
 * case.
 */
struct elf_file *elf_file_open_recorded(const struct capture_file *recorded,
					const struct search_paths *search,
					enum file_trouble *trouble);
void elf_file_destroy(struct elf_file *file);

/* How many files a caller should keep open at once, given the limit on descriptors. */
size_t elf_file_open_limit(void);

/*
 * Adds the separate debug file, found by build id, by debug link from `path` (the file's own, as
 * the process saw it) or by debuginfod. Call it before any lookup. `search` may be NULL.
 */
void elf_file_add_debug(struct elf_file *file, const char *path, const struct search_paths *search);

/* The function that holds `address`, by the name that a programmer would call it. */
bool elf_file_find(struct elf_file *file, uint64_t address, struct elf_symbol *symbol);

/*
 * The same with the `details` asked for, which stay the same for one file. `function` is the start
 * of the function according to CFI, or 0.
 */
bool elf_file_describe(struct elf_file *file, uint64_t address, uint64_t function, unsigned details,
		       struct elf_place *place);

/*
 * Lists functions by address, without PLT stubs. Aliases follow each other, the best name first.
 * Names have no "@VERSION". Start with *position at 0.
 */
bool elf_file_next(struct elf_file *file, size_t *position, struct elf_symbol *symbol);

/* To and from file offsets, through the PT_LOAD that holds them. Uprobes take offsets. */
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Whether it lacks local symbols or DWARF, counting its debug file's. */
bool elf_file_is_stripped(struct elf_file *file);
/* Whether Go's toolchain built it. */
bool elf_file_is_go(const struct elf_file *file);

/* The file itself, for its bytes, sections and segments. */
const struct elf_image *elf_file_image(const struct elf_file *file);
