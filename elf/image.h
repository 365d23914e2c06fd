/*
 * The structure of one ELF file: build id, segments and sections. It is read, not mapped, so it may
 * shrink meanwhile. What is damaged reads as absent.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/vec.h"
#include "elf/build_id.h"

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

struct elf_image {
	Elf *elf;
	int fd;       /* -1 if it is in memory */
	char *memory; /* owned */
	char *path;   /* NULL unless it was opened by path */
	uint64_t size, mtime_ns;
	GElf_Ehdr header;
	struct build_id build_id;
	VEC(GElf_Phdr) segments;
	VEC(struct elf_section) sections; /* by index */
};

/* These take `fd` or `memory` over, and return NULL for what is not an ELF file. */
struct elf_image *elf_image_from_fd(int fd);
struct elf_image *elf_image_from_memory(void *memory, size_t size);
/* On failure errno is ENOEXEC if the file was there to read. */
struct elf_image *elf_image_open(const char *path);
void elf_image_destroy(struct elf_image *image);

/* A section that has bytes in this file, or NULL. */
const struct elf_section *elf_image_section(const struct elf_image *image, const char *name);
const struct elf_section *elf_image_section_of_type(const struct elf_image *image, uint32_t type);
/* The bytes as stored, which live as long as the image; NULL if `section` is, or on failure. */
const Elf_Data *elf_section_bytes(const struct elf_section *section);

bool elf_image_read(const struct elf_image *image, void *data, size_t size, uint64_t offset);
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset);
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);

bool elf_image_has_dwarf(const struct elf_image *image);
/* The small ELF file of symbols that .gnu_debugdata holds, or NULL. */
struct elf_image *elf_image_debugdata(const struct elf_image *image);
