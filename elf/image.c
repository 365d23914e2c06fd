#include "elf/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/regular_file.h"

enum {
	MAX_HEADERS = 1 << 16,
	MAX_DYNAMIC_SIZE = 1 << 14,
};

static void read_sections(struct elf_image *image)
{
	size_t count, names;
	if (elf_getshdrnum(image->elf, &count) != 0 || count > MAX_HEADERS ||
	    elf_getshdrstrndx(image->elf, &names) != 0)
		return;
	vec_resize(&image->sections, count);
	for (size_t i = 0; i < count; i++) {
		struct elf_section *section = &image->sections.items[i];
		GElf_Shdr *header = &section->header;
		section->handle = elf_getscn(image->elf, i);
		if (!gelf_getshdr(section->handle, header) ||
		    (header->sh_type != SHT_NOBITS &&
		     (header->sh_offset > image->size ||
		      header->sh_size > image->size - header->sh_offset)))
			*header = (GElf_Shdr){ 0 };
		section->name = elf_strptr(image->elf, names, header->sh_name) ?: "";
	}
}

void elf_image_load(struct elf_image *image)
{
	if (image->elf || image->size < SELFMAG)
		return;
	elf_version(EV_CURRENT);
	if (!image->memory)
		image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
	else if (memcmp(image->memory, ELFMAG, SELFMAG) == 0)
		image->elf = elf_memory(image->memory, image->size);
	read_sections(image);
}

void elf_image_unload(struct elf_image *image)
{
	vec_deinit(&image->sections);
	elf_end(image->elf);
	image->elf = NULL;
	image->loaded_size = 0;
}

static struct build_id build_id_at(const struct elf_image *image, uint64_t offset, uint64_t size,
				   uint64_t alignment)
{
	uint8_t notes[BUILD_ID_MAX_NOTES_SIZE];
	if (size > sizeof(notes))
		size = sizeof(notes);
	if (!elf_image_read(image, notes, size, offset))
		return (struct build_id){ 0 };
	return build_id_in_notes(notes, size, alignment,
				 image->header.e_ident[EI_DATA] == ELFDATA2MSB);
}

/* Sections come first, because the segments of a separate debug file describe another file. */
static struct build_id find_build_id(const struct elf_image *image)
{
	struct build_id id = { 0 };
	vec_foreach (section, &image->sections)
		if (section->header.sh_type == SHT_NOTE && !id.size)
			id = build_id_at(image, section->header.sh_offset, section->header.sh_size,
					 section->header.sh_addralign);
	vec_foreach (segment, &image->segments)
		if (segment->p_type == PT_NOTE && !id.size)
			id = build_id_at(image, segment->p_offset, segment->p_filesz,
					 segment->p_align);
	return id;
}

static struct elf_image *read_headers(struct elf_image *image)
{
	elf_image_load(image);
	if (!gelf_getehdr(image->elf, &image->header)) {
		elf_image_destroy(image);
		errno = ENOEXEC;
		return NULL;
	}
	GElf_Phdr segment;
	for (int i = 0; i < MAX_HEADERS && gelf_getphdr(image->elf, i, &segment); i++)
		vec_push(&image->segments, segment);
	image->build_id = find_build_id(image);
	return image;
}

static struct elf_image *from_fd(int fd, bool borrows_fd)
{
	if (fd < 0)
		return NULL;
	struct elf_image *image = xmalloc(sizeof(*image));
	*image = (struct elf_image){ .fd = fd, .borrows_fd = borrows_fd };
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		image->size = status.st_size;
		image->mtime_ns = regular_file_mtime_ns(&status);
	}
	return read_headers(image);
}

struct elf_image *elf_image_from_fd(int fd)
{
	return from_fd(fd, false);
}

struct elf_image *elf_image_borrow_fd(int fd)
{
	return from_fd(fd, true);
}

struct elf_image *elf_image_from_memory(void *memory, size_t size)
{
	struct elf_image *image = xmalloc(sizeof(*image));
	*image = (struct elf_image){ .fd = -1, .memory = memory, .size = size };
	return read_headers(image);
}

struct elf_image *elf_image_open(const char *path)
{
	struct elf_image *image = elf_image_from_fd(regular_file_open(AT_FDCWD, path, 0));
	if (image)
		image->path = xstrdup(path);
	return image;
}

void elf_image_destroy(struct elf_image *image)
{
	if (!image)
		return;
	elf_image_unload(image);
	if (!image->borrows_fd)
		close_fd(&image->fd);
	vec_deinit(&image->segments);
	free(image->memory);
	free(image->path);
	free(image);
}

static struct elf_section *find_section(const struct elf_image *image, const char *name)
{
	vec_foreach (section, &image->sections)
		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size &&
		    strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
	return find_section(image, name);
}

const struct elf_section *elf_image_section_of_type(const struct elf_image *image, uint32_t type)
{
	vec_foreach (section, &image->sections)
		if (section->header.sh_type == type && section->header.sh_size)
			return section;
	return NULL;
}

const Elf_Data *elf_section_bytes(const struct elf_section *section)
{
	const Elf_Data *data = section ? elf_rawdata(section->handle, NULL) : NULL;
	return data && data->d_buf && data->d_size ? data : NULL;
}

/* libelf inflates in place, so its own header, not our copy, says whether that is still to do. */
static bool inflate_section(Elf_Scn *handle)
{
	GElf_Shdr header;
	GElf_Chdr compression;
	return gelf_getshdr(handle, &header) &&
	       (!(header.sh_flags & SHF_COMPRESSED) ||
		(gelf_getchdr(handle, &compression) &&
		 compression.ch_size <= ELF_MAX_CONTENTS_SIZE && elf_compress(handle, 0, 0) >= 0));
}

struct cursor elf_image_contents(struct elf_image *image, const char *name)
{
	struct elf_section *section = find_section(image, name);
	const Elf_Data *data = NULL;
	if (section && section->header.sh_size <= ELF_MAX_CONTENTS_SIZE &&
	    inflate_section(section->handle))
		data = elf_section_bytes(section);
	if (!data)
		return cursor_over(NULL, 0);
	if (!section->counted)
		image->loaded_size += data->d_size;
	section->counted = true;
	return cursor_over(data->d_buf, data->d_size);
}

const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type)
{
	vec_foreach (segment, &image->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const GElf_Phdr *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
	vec_foreach (segment, &image->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

uint64_t elf_image_dynamic_value(const struct elf_image *image, int64_t tag)
{
	const GElf_Phdr *segment = elf_image_segment(image, PT_DYNAMIC);
	uint64_t offset;
	if (!segment || !elf_image_offset_of(image, segment->p_vaddr, &offset))
		return 0;
	size_t size = segment->p_filesz < MAX_DYNAMIC_SIZE ? segment->p_filesz : MAX_DYNAMIC_SIZE;
	Elf_Data *entries = elf_getdata_rawchunk(image->elf, (int64_t)offset, size, ELF_T_DYN);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

bool elf_image_read(const struct elf_image *image, void *data, size_t size, uint64_t offset)
{
	if (offset > image->size || size > image->size - offset)
		return false;
	if (!image->memory)
		return regular_file_read(image->fd, data, size, offset);
	memcpy(data, image->memory + offset, size);
	return true;
}

size_t elf_image_read_at(const struct elf_image *image, uint64_t address, void *data, size_t size)
{
	const GElf_Phdr *segment = elf_image_segment_at(image, address);
	if (!segment)
		return 0;
	uint64_t skipped = address - segment->p_vaddr, offset = segment->p_offset + skipped;
	if (size > segment->p_filesz - skipped)
		size = segment->p_filesz - skipped;
	if (offset < image->size && size > image->size - offset)
		size = image->size - offset;
	return elf_image_read(image, data, size, offset) ? size : 0;
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = elf_image_segment_at(image, address);
	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

/*
 * Segments may share bytes of the file, and then the executable one is meant. A mapping starts on a
 * page boundary, which with lld lies before its segment and inside the previous one, so an offset
 * also fits an executable segment whose own offset rounds down to it with `page_mask`.
 */
static bool find_address(const struct elf_image *image, uint64_t offset, uint64_t page_mask,
			 uint64_t *address)
{
	const GElf_Phdr *best = NULL;
	int best_rank = 0;
	vec_foreach (segment, &image->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		bool holds = offset - segment->p_offset < segment->p_filesz;
		bool leads = page_mask && offset == (segment->p_offset & ~page_mask);
		int rank = segment->p_flags & PF_X ? (holds ? 3 : 2 * leads) : holds;
		if (rank > best_rank) {
			best = segment;
			best_rank = rank;
		}
	}
	if (best)
		*address = offset - best->p_offset + best->p_vaddr;
	return best;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
	return find_address(image, offset, 0, address);
}

bool elf_image_address_of_mapping(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
	return find_address(image, offset, (uint64_t)getpagesize() - 1, address);
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
	return elf_image_section(image, ".debug_info") || elf_image_section(image, ".zdebug_info");
}

bool elf_image_mentions_symbol(struct elf_image *image, const char *text)
{
	struct cursor names = elf_image_contents(image, ".dynstr");
	return names.at && memmem(names.at, cursor_left(&names), text, strlen(text));
}
