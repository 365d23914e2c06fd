#include "symbolize/dwarf_image.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/cursor.h"

enum packing {
	PLAIN = 0,
	ZLIB = 1, /* as in a compression header */
	ZSTD = 2,
};

enum {
	MAX_EXPANSION = 1100,    /* a little over what deflate can do */
	MAP_FROM_SIZE = 1 << 20, /* large sections are mapped, as few of their pages are needed */
	NAME_SIZE = 32,
	OLD_HEADER_SIZE = 12,
};

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define MAX_SECTION_SIZE (UINT64_C(4) << 30)

/* The last is needed only for source lines. */
static const char *const wanted_sections[] = {
	"info", "abbrev",      "str",      "ranges",  "rnglists",
	"addr", "str_offsets", "line_str", "aranges", "line",
};

#define SECTION_COUNT ARRAY_SIZE(wanted_sections)

struct piece {
	enum packing packing;
	uint64_t stored_offset, stored_size; /* in the real file */
	uint64_t offset, size;               /* in memory */
};

struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + SECTION_COUNT]; /* the null one, the names, then each piece */
	char names[1 + SECTION_COUNT][NAME_SIZE];
};

static bool read_packing(const struct elf_image *image, bool old_style, struct piece *piece)
{
	bool wide = image->header.e_ident[EI_CLASS] == ELFCLASS64;
	uint8_t bytes[sizeof(Elf64_Chdr)];
	size_t size = old_style ? OLD_HEADER_SIZE : wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	if (piece->stored_size <= size || !elf_image_read(image, bytes, size, piece->stored_offset))
		return false;
	struct cursor header = cursor_over(bytes, size);
	uint64_t packing = cursor_uint(&header, 4);
	if (old_style) {
		packing = ZLIB;
		piece->size = __builtin_bswap64(cursor_uint(&header, 8));
	} else {
		cursor_bytes(&header, wide ? 4 : 0);
		piece->size = cursor_uint(&header, wide ? 8 : 4);
	}
	piece->packing = packing == ZLIB ? ZLIB : ZSTD;
	piece->stored_offset += size;
	piece->stored_size -= size;
	return (packing == ZLIB || packing == ZSTD) && piece->size <= MAX_SECTION_SIZE &&
	       piece->size / MAX_EXPANSION <= piece->stored_size;
}

/* Its size is 0 if the section is absent. */
static struct piece find_piece(const struct elf_image *image, const char *kind)
{
	AUTO_FREE char *name = xasprintf(".debug_%s", kind);
	AUTO_FREE char *old_name = xasprintf(".zdebug_%s", kind);
	const struct elf_section *old = elf_image_section(image, old_name);
	const struct elf_section *section = old ?: elf_image_section(image, name);
	if (!section)
		return (struct piece){ 0 };
	const GElf_Shdr *header = &section->header;
	struct piece piece = { PLAIN, header->sh_offset, header->sh_size, 0, header->sh_size };
	if ((old || header->sh_flags & SHF_COMPRESSED) && !read_packing(image, old, &piece))
		piece.size = 0;
	return piece;
}

static bool unpack(const struct elf_image *image, const struct piece *piece, char *out)
{
	AUTO_FREE void *packed = xmalloc(piece->stored_size);
	if (!elf_image_read(image, packed, piece->stored_size, piece->stored_offset))
		return false;
	if (piece->packing == ZSTD)
		return ZSTD_decompress(out, piece->size, packed, piece->stored_size) == piece->size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	if (!inflater)
		out_of_memory();
	bool done = libdeflate_zlib_decompress(inflater, packed, piece->stored_size, out,
					       piece->size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return done;
}

static bool load_piece(const struct elf_image *image, const struct piece *piece, char *memory)
{
	char *out = memory + piece->offset;
	size_t lead = piece->offset % getpagesize();
	if (piece->packing != PLAIN) {
		/* Faulting the pages in one by one costs half as much as inflating them. */
		madvise(out - lead, lead + piece->size, MADV_HUGEPAGE);
		madvise(out - lead, lead + piece->size, MADV_POPULATE_WRITE);
		return unpack(image, piece, out);
	}
	if (piece->size < MAP_FROM_SIZE || image->fd < 0)
		return elf_image_read(image, out, piece->size, piece->stored_offset);
	return mmap(out - lead, lead + piece->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, image->fd,
		    (off_t)(piece->stored_offset - lead)) != MAP_FAILED;
}

static void start_headers(struct headers *headers, const struct elf_image *image)
{
	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = image->header.e_machine,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct headers, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 2,
		.e_shstrndx = 1,
	};
	headers->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct headers, names),
					     .sh_size = sizeof(headers->names) };
}

static void add_header(struct headers *headers, const char *kind, const struct piece *piece)
{
	size_t index = headers->file.e_shnum++;
	snprintf(headers->names[index - 1], NAME_SIZE, ".debug_%s", kind);
	headers->sections[index] = (Elf64_Shdr){ .sh_name = (index - 1) * NAME_SIZE,
						 .sh_type = SHT_PROGBITS,
						 .sh_offset = piece->offset,
						 .sh_size = piece->size };
}

void dwarf_image_init(struct dwarf_image *dwarf, const struct elf_image *image, bool with_lines)
{
	*dwarf = (struct dwarf_image){ 0 };
	if (image->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return;
	/* Each piece has pages of its own, then one of zeroes that ends a damaged string. */
	struct piece pieces[SECTION_COUNT] = { 0 };
	size_t page = getpagesize(), size = page;
	for (size_t i = 0; i < SECTION_COUNT - !with_lines; i++) {
		pieces[i] = find_piece(image, wanted_sections[i]);
		pieces[i].offset = size + pieces[i].stored_offset % page;
		size = ((pieces[i].offset + pieces[i].size) / page + 2) * page;
	}
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return;
	struct headers *headers = (struct headers *)memory;
	start_headers(headers, image);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (pieces[i].size && load_piece(image, &pieces[i], memory))
			add_header(headers, wanted_sections[i], &pieces[i]);
	dwarf->memory = memory;
	dwarf->size = size;
	dwarf->elf = elf_memory(memory, size);
	dwarf->dwarf = dwarf->elf ? dwarf_begin_elf(dwarf->elf, DWARF_C_READ, NULL) : NULL;
}

void dwarf_image_deinit(struct dwarf_image *dwarf)
{
	dwarf_end(dwarf->dwarf);
	elf_end(dwarf->elf);
	if (dwarf->memory)
		munmap(dwarf->memory, dwarf->size);
	*dwarf = (struct dwarf_image){ 0 };
}
