#include "elf/build_id.h"

#include <elf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/regular_file.h"

enum {
	MAX_SEGMENTS = 64,
	MAX_NOTES_SIZE = 4096,
};

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { 0 };
	if (size && size <= sizeof(id.bytes)) {
		memcpy(id.bytes, bytes, size);
		id.size = size;
	}
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* A note is two sizes and a type, then its owner's name and its contents, each padded. */
static struct build_id find_in_notes(struct cursor notes, size_t alignment)
{
	const uint8_t *start = notes.at;
	while (cursor_left(&notes)) {
		size_t name_size = cursor_uint(&notes, 4), size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		const void *name = cursor_bytes(&notes, name_size);
		cursor_bytes(&notes, (size_t)(start - notes.at) & (alignment - 1));
		const void *id = cursor_bytes(&notes, size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size))
			return build_id_from(id, size);
		cursor_bytes(&notes, (size_t)(start - notes.at) & (alignment - 1));
	}
	return (struct build_id){ 0 };
}

struct build_id build_id_read(int fd)
{
	struct build_id id = { 0 };
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	if (!regular_file_read(fd, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_phentsize != sizeof(Elf64_Phdr))
		return id;
	size_t count = header.e_phnum < MAX_SEGMENTS ? header.e_phnum : MAX_SEGMENTS;
	if (!regular_file_read(fd, segments, count * sizeof(Elf64_Phdr), header.e_phoff))
		return id;
	for (const Elf64_Phdr *segment = segments; segment < segments + count && !id.size;
	     segment++) {
		uint8_t notes[MAX_NOTES_SIZE];
		size_t size = segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes);
		if (segment->p_type == PT_NOTE &&
		    regular_file_read(fd, notes, size, segment->p_offset))
			id = find_in_notes(cursor_over(notes, size), segment->p_align == 8 ? 8 : 4);
	}
	return id;
}
