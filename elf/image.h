/*
 * The structure of one ELF file: its header, segments, sections and build id. The file is read and
 * never mapped, so nothing crashes if it shrinks meanwhile. It is untrusted: a part that is damaged
 * reads as absent. An "address" is the file's own virtual address, as nm prints it.
 *
 * An image is for one thread at a time.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "elf/build_id.h"

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
	bool counted; /* in the image's `loaded_size` */
};

struct elf_image {
	Elf *elf;        /* NULL while the image is unloaded */
	int fd;          /* -1 if the file is in memory */
	bool borrows_fd; /* the descriptor is someone else's to close */
	char *memory;    /* owned by the image */
	char *path;      /* NULL unless the file was opened by path */
	uint64_t size, mtime_ns;
	GElf_Ehdr header;
	struct build_id build_id;
	VEC(GElf_Phdr) segments;
	VEC(struct elf_section) sections; /* by index */
	size_t loaded_size;               /* of what elf_image_contents() has read */
};

/* These return NULL for what is not an ELF file. The first two take `fd` or `memory` over. */
struct elf_image *elf_image_from_fd(int fd);
struct elf_image *elf_image_from_memory(void *memory, size_t size);
/* Leaves `fd` the caller's, who may dup3() an identical copy of the file over it at any time. */
struct elf_image *elf_image_borrow_fd(int fd);
/* Opens only a regular file. On failure errno is ENOEXEC if the file was there to read. */
struct elf_image *elf_image_open(const char *path);
void elf_image_destroy(struct elf_image *image);

/*
 * Frees the sections and all bytes that were read from them. Until it is loaded again, the image
 * seems to have no sections. Loading an image that is loaded does nothing.
 */
void elf_image_unload(struct elf_image *image);
void elf_image_load(struct elf_image *image);

/* False for a file whose section headers were removed. Its segments are then all there is. */
static inline bool elf_image_has_sections(const struct elf_image *image)
{
	return image->sections.count > 1;
}

/* A section that has bytes in this file, or NULL. */
const struct elf_section *elf_image_section(const struct elf_image *image, const char *name);
const struct elf_section *elf_image_section_of_type(const struct elf_image *image, uint32_t type);
/* The bytes as stored, which last until the image is unloaded. NULL if `section` is NULL. */
const Elf_Data *elf_section_bytes(const struct elf_section *section);
/*
 * The bytes of the section with this name, inflated if they are compressed. They last as long. The
 * result is empty if the section is absent, damaged or larger than ELF_MAX_CONTENTS_SIZE.
 */
struct cursor elf_image_contents(struct elf_image *image, const char *name);
#define ELF_MAX_CONTENTS_SIZE (256U << 20)

/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type);
/* The PT_LOAD segment whose bytes in the file hold `address`, or NULL. */
const GElf_Phdr *elf_image_segment_at(const struct elf_image *image, uint64_t address);
/* The value of the first entry with this tag in the dynamic segment, or 0. */
uint64_t elf_image_dynamic_value(const struct elf_image *image, int64_t tag);

/* Reads exactly `size` bytes at a file offset, or returns false. */
bool elf_image_read(const struct elf_image *image, void *data, size_t size, uint64_t offset);
/* Reads up to `size` bytes at an address, stopping at the end of its segment. Returns how many. */
size_t elf_image_read_at(const struct elf_image *image, uint64_t address, void *data, size_t size);

/* These convert between addresses and file offsets, through the segment that holds them. */
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset);
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);
/* The address of the first byte of an executable mapping that starts at `offset` in the file. */
bool elf_image_address_of_mapping(const struct elf_image *image, uint64_t offset,
				  uint64_t *address);

bool elf_image_has_dwarf(const struct elf_image *image);
/* Whether the name of a dynamic symbol, defined here or not, contains `text`. */
bool elf_image_mentions_symbol(struct elf_image *image, const char *text);
