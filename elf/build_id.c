#include "elf/build_id.h"

#include <elf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/regular_file.h"

enum {
	MAX_SEGMENTS = 64,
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

static uint32_t take_word(struct cursor *cursor, bool big_endian)
{
	uint32_t word = cursor_uint(cursor, sizeof(word));
	return big_endian ? __builtin_bswap32(word) : word;
}

/* A note is two sizes and a type, then its owner's name and its contents, each padded. */
struct build_id build_id_in_notes(const void *data, size_t size, uint64_t alignment,
				  bool big_endian)
{
	struct cursor notes = cursor_over(data, size);
	size_t padding_mask = alignment == 8 ? 7 : 3;
	while (cursor_left(&notes)) {
		uint32_t name_size = take_word(&notes, big_endian);
		uint32_t id_size = take_word(&notes, big_endian);
		uint32_t type = take_word(&notes, big_endian);
		const void *name = cursor_bytes(&notes, name_size);
		cursor_bytes(&notes, (cursor_left(&notes) - size) & padding_mask);
		const void *id = cursor_bytes(&notes, id_size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size))
			return build_id_from(id, id_size);
		cursor_bytes(&notes, (cursor_left(&notes) - size) & padding_mask);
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
		uint8_t notes[BUILD_ID_MAX_NOTES_SIZE];
		size_t size = segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes);
		if (segment->p_type == PT_NOTE &&
		    regular_file_read(fd, notes, size, segment->p_offset))
			id = build_id_in_notes(notes, size, segment->p_align, false);
	}
	return id;
}
