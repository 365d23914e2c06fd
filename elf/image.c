#include "elf/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/regular_file.h"

enum {
	MAX_HEADERS = 1 << 16,
	MAX_DEBUGDATA_SIZE = 256 << 20,
	DEBUGDATA_STEP = 1 << 16,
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

static struct elf_image *read_headers(struct elf_image *image)
{
	if (!gelf_getehdr(image->elf, &image->header)) {
		elf_image_destroy(image);
		errno = ENOEXEC;
		return NULL;
	}
	GElf_Phdr segment;
	for (int i = 0; i < MAX_HEADERS && gelf_getphdr(image->elf, i, &segment); i++)
		vec_push(&image->segments, segment);
	read_sections(image);
	const void *id;
	ssize_t id_size = dwelf_elf_gnu_build_id(image->elf, &id);
	if (id_size > 0)
		image->build_id = build_id_from(id, id_size);
	return image;
}

struct elf_image *elf_image_from_fd(int fd)
{
	if (fd < 0)
		return NULL;
	struct elf_image *image = xcalloc(1, sizeof(*image));
	image->fd = fd;
	elf_version(EV_CURRENT);
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		image->size = status.st_size;
		image->mtime_ns = regular_file_mtime_ns(&status);
		image->elf = elf_begin(fd, ELF_C_READ, NULL);
	}
	return read_headers(image);
}

struct elf_image *elf_image_from_memory(void *memory, size_t size)
{
	struct elf_image *image = xcalloc(1, sizeof(*image));
	*image = (struct elf_image){ .fd = -1, .memory = memory, .size = size };
	elf_version(EV_CURRENT);
	if (size >= SELFMAG && memcmp(memory, ELFMAG, SELFMAG) == 0)
		image->elf = elf_memory(memory, size);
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
	elf_end(image->elf);
	close_fd(&image->fd);
	vec_deinit(&image->segments);
	vec_deinit(&image->sections);
	free(image->memory);
	free(image->path);
	free(image);
}

const struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
	vec_foreach (section, &image->sections)
		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size &&
		    strcmp(section->name, name) == 0)
			return section;
	return NULL;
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

bool elf_image_read(const struct elf_image *image, void *data, size_t size, uint64_t offset)
{
	if (offset > image->size || size > image->size - offset)
		return false;
	if (!image->memory)
		return regular_file_read(image->fd, data, size, offset);
	memcpy(data, image->memory + offset, size);
	return true;
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
	vec_foreach (segment, &image->segments) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
	/* Segments may share bytes of the file: the executable one is meant. */
	const GElf_Phdr *best = NULL;
	vec_foreach (segment, &image->segments)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz &&
		    (!best || !(best->p_flags & PF_X)))
			best = segment;
	if (best)
		*address = offset - best->p_offset + best->p_vaddr;
	return best;
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
	return elf_image_section(image, ".debug_info") || elf_image_section(image, ".zdebug_info");
}

struct elf_image *elf_image_debugdata(const struct elf_image *image)
{
	const Elf_Data *packed = elf_section_bytes(elf_image_section(image, ".gnu_debugdata"));
	lzma_stream stream = LZMA_STREAM_INIT;
	if (!packed || lzma_stream_decoder(&stream, MAX_DEBUGDATA_SIZE, 0) != LZMA_OK)
		return NULL;
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	struct buf plain = { 0 };
	lzma_ret status = LZMA_OK;
	while (status == LZMA_OK && plain.size < MAX_DEBUGDATA_SIZE) {
		stream.next_out = (uint8_t *)buf_reserve(&plain, DEBUGDATA_STEP);
		stream.avail_out = DEBUGDATA_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.size = stream.total_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		return elf_image_from_memory(plain.data, plain.size);
	buf_deinit(&plain);
	return NULL;
}
