#include "unwind/module.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "unwind/machine.h"

enum {
	MAX_NOTES_SIZE = 4096,
	MAX_DYNAMIC_ENTRIES = 256,
	MAX_SECTION_SIZE = 256 << 20,
};

static size_t read_at(const struct unwind_module *module, uint64_t offset, void *out, size_t size)
{
	if (offset >= module->size)
		return 0;
	if (size > module->size - offset)
		size = module->size - offset;
	if (module->image) {
		memcpy(out, module->image + offset, size);
		return size;
	}
	ssize_t count = pread(module->fd, out, size, (off_t)offset);
	return count < 0 ? 0 : (size_t)count;
}

static bool read_headers(struct unwind_module *module)
{
	Elf64_Ehdr *header = &module->header;
	if (read_at(module, 0, header, sizeof(*header)) != sizeof(*header) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    header->e_machine != MACHINE_ELF || header->e_phentsize != sizeof(Elf64_Phdr) ||
	    !header->e_phnum || (header->e_type != ET_EXEC && header->e_type != ET_DYN))
		return false;
	vec_resize(&module->segments, header->e_phnum);
	size_t size = header->e_phnum * sizeof(Elf64_Phdr);
	return read_at(module, header->e_phoff, module->segments.items, size) == size &&
	       module_segment(module, PT_LOAD);
}

static struct unwind_module *create(int fd, bool borrows_fd, char *image, uint64_t size)
{
	struct unwind_module *module = xcalloc(1, sizeof(*module));
	module->fd = fd;
	module->borrows_fd = borrows_fd;
	module->image = image;
	module->size = size;
	if (read_headers(module))
		return module;
	unwind_module_destroy(module);
	return NULL;
}

static struct unwind_module *from_fd(int fd, bool borrows_fd)
{
	struct stat status;
	bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	return create(fd, borrows_fd, NULL, regular ? (uint64_t)status.st_size : 0);
}

struct unwind_module *unwind_module_from_fd(int fd)
{
	return from_fd(fd, false);
}

struct unwind_module *unwind_module_borrow_fd(int fd)
{
	return from_fd(fd, true);
}

struct unwind_module *unwind_module_from_memory(const void *image, size_t size)
{
	return size ? create(-1, false, xmemdup(image, size), size) : NULL;
}

void unwind_module_trim(struct unwind_module *module)
{
	rule_table_deinit(&module->table);
	cfi_deinit(&module->cfi);
	module->go = (struct go_table){ 0 };
	vec_deinit(&module->entries);
	module->entries_collected = false;
	elf_end(module->elf);
	module->elf = NULL;
	module->loaded_size = 0;
}

void unwind_module_destroy(struct unwind_module *module)
{
	if (!module)
		return;
	unwind_module_trim(module);
	vec_deinit(&module->segments);
	if (!module->borrows_fd)
		close_fd(&module->fd);
	free(module->image);
	free(module);
}

size_t unwind_module_memory(const struct unwind_module *module)
{
	return sizeof(*module) + (module->image ? module->size : 0) + module->loaded_size +
	       rule_table_memory(&module->table) + module->entries.capacity * sizeof(uint64_t);
}

const Elf64_Phdr *module_segment(const struct unwind_module *module, uint32_t type)
{
	vec_foreach (segment, &module->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const Elf64_Phdr *module_segment_at(const struct unwind_module *module, uint64_t address)
{
	vec_foreach (segment, &module->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

/*
 * A mapping starts on a page boundary, which with lld lies before its segment and inside the
 * previous one. Only executable mappings are asked about, so those segments come first.
 */
bool unwind_module_address(const struct unwind_module *module, uint64_t file_offset,
			   uint64_t *address)
{
	uint64_t page_mask = (uint64_t)getpagesize() - 1;
	const Elf64_Phdr *best = NULL;
	int best_rank = 0;
	vec_foreach (segment, &module->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		bool holds = file_offset - segment->p_offset < segment->p_filesz;
		bool leads = file_offset == (segment->p_offset & ~page_mask);
		int rank = segment->p_flags & PF_X ? (holds ? 3 : 2 * leads) : holds;
		if (rank > best_rank) {
			best = segment;
			best_rank = rank;
		}
	}
	if (best)
		*address = file_offset - best->p_offset + best->p_vaddr;
	return best;
}

size_t module_read(const struct unwind_module *module, uint64_t address, void *out, size_t size)
{
	const Elf64_Phdr *segment = module_segment_at(module, address);
	if (!segment)
		return 0;
	uint64_t skipped = address - segment->p_vaddr;
	if (size > segment->p_filesz - skipped)
		size = segment->p_filesz - skipped;
	return read_at(module, segment->p_offset + skipped, out, size);
}

static const void *find_build_id(struct cursor notes, size_t alignment, size_t *size)
{
	const uint8_t *start = notes.at;
	while (cursor_left(&notes)) {
		size_t name_size = cursor_uint(&notes, 4);
		*size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		const void *name = cursor_bytes(&notes, name_size);
		cursor_bytes(&notes, (size_t)(start - notes.at) & (alignment - 1));
		const void *id = cursor_bytes(&notes, *size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4))
			return id;
		cursor_bytes(&notes, (size_t)(start - notes.at) & (alignment - 1));
	}
	return NULL;
}

size_t unwind_module_build_id(const struct unwind_module *module, uint8_t *id, size_t capacity)
{
	vec_foreach (segment, &module->segments) {
		if (segment->p_type != PT_NOTE)
			continue;
		uint8_t notes[MAX_NOTES_SIZE];
		size_t size = segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes);
		size = read_at(module, segment->p_offset, notes, size);
		const void *found = find_build_id(cursor_over(notes, size),
						  segment->p_align == 8 ? 8 : 4, &size);
		if (found && size <= capacity) {
			memcpy(id, found, size);
			return size;
		}
	}
	return 0;
}

Elf *module_elf(struct unwind_module *module)
{
	if (!module->elf && elf_version(EV_CURRENT) != EV_NONE)
		module->elf = module->image ? elf_memory(module->image, module->size)
					    : elf_begin(module->fd, ELF_C_READ, NULL);
	return module->elf;
}

static Elf_Scn *find_section(struct unwind_module *module, const char *name, GElf_Shdr *header)
{
	Elf *elf = module_elf(module);
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

bool module_has_section(struct unwind_module *module, const char *name, GElf_Shdr *header)
{
	return find_section(module, name, header);
}

struct cursor module_section(struct unwind_module *module, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	GElf_Chdr compression;
	Elf_Scn *section = find_section(module, name, &header);
	if (!section || header.sh_size > MAX_SECTION_SIZE)
		return cursor_over(NULL, 0);
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_SECTION_SIZE ||
	     elf_compress(section, 0, 0) < 0))
		return cursor_over(NULL, 0);
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return cursor_over(NULL, 0);
	if (address)
		*address = header.sh_addr;
	module->loaded_size += data->d_size;
	return cursor_over(data->d_buf, data->d_size);
}

bool module_is_program(const struct unwind_module *module)
{
	const Elf64_Phdr *dynamic = module_segment(module, PT_DYNAMIC);
	if (module->header.e_type == ET_EXEC || module_segment(module, PT_INTERP) || !dynamic)
		return true;
	/* A dynamic loader and a static PIE need no library. */
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
	size_t count =
		read_at(module, dynamic->p_offset, entries, sizeof(entries)) / sizeof(entries[0]);
	for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
		if (entries[i].d_tag == DT_NEEDED)
			return false;
	return true;
}

/* By symbols that a runtime exports and that its extensions have no use for. */
enum runtime module_runtime(struct unwind_module *module)
{
	static const struct {
		const char *symbol;
		enum runtime runtime;
	} marks[] = {
		{ "_ZN2v88internal7Builtin", RUNTIME_V8 },
		{ "_ZN2v88internal8Builtins", RUNTIME_V8 },
		{ "_ZN2v87Isolate10Initialize", RUNTIME_V8 },
		{ "_PyEval_EvalFrameDefault", RUNTIME_PYTHON },
	};
	if (module->runtime != RUNTIME_UNCHECKED)
		return module->runtime;
	module->runtime = RUNTIME_OTHER;
	struct cursor names = module_section(module, ".dynstr", NULL);
	for (size_t i = 0; names.at && i < ARRAY_SIZE(marks); i++)
		if (memmem(names.at, cursor_left(&names), marks[i].symbol, strlen(marks[i].symbol)))
			return module->runtime = marks[i].runtime;
	return module->runtime;
}
