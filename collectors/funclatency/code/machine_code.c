#include "collectors/funclatency/code/machine_code.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "collectors/funclatency/code/decode_arm64.h"
#include "collectors/funclatency/code/decode_x86.h"
#include "elf/image.h"
#include "unwind/fde_reader.h"

#define WINDOW_SIZE 4096
#define MAX_STUB_INSTRUCTIONS 6

struct cold_part {
	uint64_t start;
	uint32_t owner; /* the id of its function's name */
};

struct machine_code {
	struct elf_file *file;
	const struct elf_image *image;
	struct arm64_pages pages;
	Dwarf_CFI *cfi; /* may be NULL */
	VEC(struct fde) fdes;

	/* The bytes last read. */
	uint8_t window[WINDOW_SIZE];
	uint64_t window_start, window_end;
	bool window_ends_segment;

	/* These are read when first needed. */
	bool cold_parts_read, got_read;
	VEC(struct cold_part) cold_parts;
	struct map cold_owners; /* from a function's address to cold_part.owner */
	VEC(struct got_target) got_targets;
	struct map got_slots; /* from a slot's address to an index in got_targets */
};

static int compare_fdes(const void *a, const void *b)
{
	return COMPARE(((const struct fde *)a)->start, ((const struct fde *)b)->start);
}

static void read_fdes(struct machine_code *code)
{
	const struct elf_section *section = elf_image_section(code->image, ".eh_frame");
	const Elf_Data *bytes = elf_section_bytes(section);
	if (!bytes)
		return;
	CLEANUP(fde_reader_deinit)
	struct fde_reader reader = {
		.ident = code->image->header.e_ident,
		.bytes = cursor_over(bytes->d_buf, bytes->d_size),
		.address = section->header.sh_addr,
		.is_eh_frame = true,
	};
	for (struct fde fde; fde_reader_next(&reader, &fde);)
		vec_push(&code->fdes, fde);
	vec_sort(&code->fdes, compare_fdes);
}

struct machine_code *machine_code_create(struct elf_file *file)
{
	struct machine_code *code = xcalloc(1, sizeof(*code));
	code->file = file;
	code->image = elf_file_image(file);
	code->cfi = dwarf_getcfi_elf(code->image->elf);
	read_fdes(code);
	return code;
}

void machine_code_destroy(struct machine_code *code)
{
	if (!code)
		return;
	dwarf_cfi_end(code->cfi);
	vec_deinit(&code->fdes);
	vec_deinit(&code->cold_parts);
	map_deinit(&code->cold_owners);
	vec_deinit(&code->got_targets);
	map_deinit(&code->got_slots);
	free(code);
}

bool machine_code_read(const struct machine_code *code, uint64_t address, void *data, size_t size)
{
	return elf_image_read_at(code->image, address, data, size) == size;
}

uint64_t machine_code_read_pointer(const struct machine_code *code, uint64_t address, size_t index)
{
	size_t size = code->image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	uint64_t pointer = 0;
	return machine_code_read(code, address + index * size, &pointer, size) ? pointer : 0;
}

bool machine_code_has_fixed_width(const struct machine_code *code)
{
	return code->image->header.e_machine == EM_AARCH64;
}

static bool move_window(struct machine_code *code, uint64_t address)
{
	if (address >= code->window_start && address < code->window_end &&
	    (code->window_ends_segment || code->window_end - address >= INSTRUCTION_MAX_SIZE))
		return true;
	const GElf_Phdr *segment = elf_image_segment_at(code->image, address);
	size_t size = segment && segment->p_flags & PF_X
			      ? elf_image_read_at(code->image, address, code->window, WINDOW_SIZE)
			      : 0;
	code->window_start = address;
	code->window_end = address + size;
	code->window_ends_segment = size < WINDOW_SIZE;
	return code->window_end > address;
}

bool machine_code_decode(struct machine_code *code, uint64_t address,
			 struct machine_instruction *instruction)
{
	*instruction = (struct machine_instruction){ .address = address };
	if (!move_window(code, address))
		return false;
	const uint8_t *bytes = code->window + (address - code->window_start);
	size_t size = code->window_end - address;
	const GElf_Ehdr *header = &code->image->header;
	if (header->e_machine == EM_AARCH64)
		return decode_arm64(&code->pages, bytes, size, instruction);
	struct x86_mode mode = { header->e_machine == EM_386, header->e_type == ET_EXEC };
	return (mode.is_32_bit || header->e_machine == EM_X86_64) &&
	       decode_x86(mode, bytes, size, instruction);
}

static const struct fde *fde_at(const struct machine_code *code, uint64_t address)
{
	size_t low = 0, high = code->fdes.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (code->fdes.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	const struct fde *fde = low ? &code->fdes.items[low - 1] : NULL;
	return fde && address - fde->start < fde->size ? fde : NULL;
}

bool machine_code_part_at(struct machine_code *code, uint64_t address, struct code_part *part)
{
	struct elf_symbol symbol;
	bool named = elf_file_find(code->file, address, &symbol);
	const struct fde *fde = fde_at(code, address);
	*part = (struct code_part){ .has_landing_pads = fde && fde->has_landing_pads };
	if (named && symbol.size) {
		part->start = symbol.address;
		part->end = symbol.address + symbol.size;
	} else if (fde) {
		part->start = fde->start;
		part->end = fde->start + fde->size;
	}
	if (named && symbol.address == part->start)
		part->name = symbol.name;
	return address >= part->start && address < part->end;
}

/* f.cold is named after one of its function's aliases, which need not be the best one. */
static void read_cold_parts(struct machine_code *code)
{
	CLEANUP(interner_deinit) struct interner owners = { 0 };
	struct elf_symbol symbol;
	for (size_t position = 0; elf_file_next(code->file, &position, &symbol);) {
		const char *suffix = strstr(symbol.name, ".cold");
		if (suffix)
			vec_push(
				&code->cold_parts,
				(struct cold_part){ symbol.address, intern(&owners, symbol.name,
									   suffix - symbol.name) });
	}
	uint32_t id;
	for (size_t position = 0; elf_file_next(code->file, &position, &symbol);)
		if (intern_find(&owners, symbol.name, strlen(symbol.name), &id))
			map_slot(&code->cold_owners, symbol.address)->value = id;
	code->cold_parts_read = true;
}

bool machine_code_next_cold_part(struct machine_code *code, uint64_t function, size_t *position,
				 uint64_t *start)
{
	if (!code->cold_parts_read)
		read_cold_parts(code);
	uint64_t owner = map_get(&code->cold_owners, function);
	while (owner && *position < code->cold_parts.count) {
		const struct cold_part *cold = &code->cold_parts.items[(*position)++];
		*start = cold->start;
		if (cold->owner == owner)
			return true;
	}
	return false;
}

bool machine_code_has_frame(struct machine_code *code, uint64_t address)
{
	static const struct {
		uint16_t machine;
		uint8_t stack_pointer, cfa_offset; /* at a function's entry */
	} entries[] = { { EM_X86_64, 7, 8 }, { EM_386, 4, 4 }, { EM_AARCH64, 31, 0 } };
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;
	if (!code->cfi || dwarf_cfi_addrframe(code->cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return false;
	for (size_t i = 0; count == 1 && cfa->atom == DW_OP_bregx && i < ARRAY_SIZE(entries); i++)
		if (entries[i].machine == code->image->header.e_machine)
			return cfa->number != entries[i].stack_pointer ||
			       cfa->number2 != entries[i].cfa_offset;
	return true;
}

static bool is_in_section(const struct machine_code *code, uint64_t address, const char *prefix)
{
	vec_foreach (section, &code->image->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    text_starts_with(section->name, prefix))
			return true;
	return false;
}

static struct got_target target_of(const struct elf_image *image, uint32_t symbols_index,
				   const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	if (!GELF_R_SYM(relocation->r_info))
		return (struct got_target){
			.address = relocation->r_addend,
			.is_resolver = type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE,
		};
	GElf_Sym symbol;
	if (symbols_index >= image->sections.count)
		return (struct got_target){ 0 };
	const struct elf_section *symbols = &image->sections.items[symbols_index];
	if (!gelf_getsym(elf_getdata(symbols->handle, NULL), (int)GELF_R_SYM(relocation->r_info),
			 &symbol))
		return (struct got_target){ 0 };
	return (struct got_target){
		.address = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value,
		.name = elf_strptr(image->elf, symbols->header.sh_link, symbol.st_name),
		.is_resolver = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
	};
}

static void read_got(struct machine_code *code)
{
	vec_foreach (section, &code->image->sections) {
		if (section->header.sh_type != SHT_RELA)
			continue;
		Elf_Data *relocations = elf_getdata(section->handle, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
			if (!is_in_section(code, relocation.r_offset, ".got"))
				continue;
			map_slot(&code->got_slots, relocation.r_offset)->value =
				code->got_targets.count;
			vec_push(&code->got_targets,
				 target_of(code->image, section->header.sh_link, &relocation));
		}
	}
	code->got_read = true;
}

bool machine_code_got_target(struct machine_code *code, uint64_t slot, struct got_target *target)
{
	if (!is_in_section(code, slot, ".got"))
		return false;
	if (!code->got_read)
		read_got(code);
	const struct map_entry *entry = map_find(&code->got_slots, slot);
	/* The linker has filled any other slot itself, but for 32-bit x86's, which are not read. */
	bool filled = code->image->header.e_machine != EM_386;
	*target =
		entry ? code->got_targets.items[entry->value]
		      : (struct got_target){ filled ? machine_code_read_pointer(code, slot, 0) : 0,
					     NULL, false };
	return true;
}

bool machine_code_stub_target(struct machine_code *code, uint64_t address,
			      struct got_target *target)
{
	if (!is_in_section(code, address, ".plt") && !is_in_section(code, address, ".iplt"))
		return false;
	*target = (struct got_target){ 0 };
	struct machine_instruction instruction;
	for (int i = 0;
	     i < MAX_STUB_INSTRUCTIONS && machine_code_decode(code, address, &instruction); i++) {
		if (machine_code_got_target(code, instruction.memory, target) ||
		    instruction.control != CONTROL_NEXT)
			break;
		address += instruction.size;
	}
	return true;
}
