#include "symbolize/plt.h"

#include "base/cursor.h"
#include "base/text.h"

enum {
	USUAL_STUB_SIZE = 16,
	ARM64_MAX_STUB_WORDS = 6,
};

#define ARM64_BR_X17 0xd61f0220

static struct cursor code_at(const Elf_Data *code, uint64_t offset)
{
	struct cursor cursor = cursor_over(code->d_buf, code->d_size);
	cursor_bytes(&cursor, offset);
	return cursor;
}

static bool skip_bytes(struct cursor *cursor, const char *bytes)
{
	size_t size = strlen(bytes);
	return cursor_left(cursor) >= size && memcmp(cursor->at, bytes, size) == 0 &&
	       cursor_bytes(cursor, size);
}

/* "[endbr64] [bnd] jmp *SLOT(%rip)". Returns the slot, or 0. */
static uint64_t decode_x86(const GElf_Shdr *section, const Elf_Data *code, uint64_t offset,
			   struct plt_stub *stub)
{
	stub->size = section->sh_entsize == 8 || section->sh_addralign == 8 ? 8 : USUAL_STUB_SIZE;
	offset -= offset % stub->size;
	stub->address = section->sh_addr + offset;
	struct cursor cursor = code_at(code, offset);
	skip_bytes(&cursor, "\xf3\x0f\x1e\xfa");
	skip_bytes(&cursor, "\xf2");
	if (!skip_bytes(&cursor, "\xff\x25"))
		return 0;
	int32_t distance = (int32_t)cursor_uint(&cursor, 4);
	return section->sh_addr + (cursor.at - (const uint8_t *)code->d_buf) + distance;
}

/* "adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17". Returns the slot, or 0. */
static uint64_t decode_arm64(const GElf_Shdr *section, const Elf_Data *code, uint64_t offset,
			     struct plt_stub *stub)
{
	offset -= offset % 4;
	for (int back = 0; back < ARM64_MAX_STUB_WORDS; back++, offset -= 4) {
		struct cursor cursor = code_at(code, offset);
		uint64_t adrp = cursor_uint(&cursor, 4), ldr = cursor_uint(&cursor, 4);
		if (back && adrp == ARM64_BR_X17)
			return 0;
		if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
			continue;
		stub->address = section->sh_addr + offset;
		stub->size = 4 * (uint64_t)(back < 4 ? 4 : back + 1);
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		pages = (pages ^ 0x100000) - 0x100000;
		return (stub->address & ~UINT64_C(0xfff)) + (pages << 12) + 8 * (ldr >> 10 & 0xfff);
	}
	return 0;
}

static bool read_target(const struct elf_image *image, const struct elf_section *relocations,
			const GElf_Rela *relocation, struct plt_stub *stub)
{
	stub->resolver = relocation->r_addend;
	if (!GELF_R_SYM(relocation->r_info))
		return true;
	if (relocations->header.sh_link >= image->sections.count)
		return false;
	const struct elf_section *symbols = &image->sections.items[relocations->header.sh_link];
	GElf_Sym symbol;
	if (gelf_getsym(elf_getdata(symbols->handle, NULL), (int)GELF_R_SYM(relocation->r_info),
			&symbol))
		stub->callee = elf_strptr(image->elf, symbols->header.sh_link, symbol.st_name);
	return stub->callee && stub->callee[0];
}

static bool find_target(const struct elf_image *image, uint64_t slot, struct plt_stub *stub)
{
	/* Backwards, as the short .rela.plt follows the long .rela.dyn. */
	for (size_t index = image->sections.count; index-- > 0;) {
		const struct elf_section *section = &image->sections.items[index];
		if (section->header.sh_type != SHT_RELA || !(section->header.sh_flags & SHF_ALLOC))
			continue;
		Elf_Data *relocations = elf_getdata(section->handle, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
			if (relocation.r_offset == slot)
				return read_target(image, section, &relocation, stub);
	}
	return false;
}

bool plt_find(const struct elf_image *image, uint64_t address, struct plt_stub *stub)
{
	*stub = (struct plt_stub){ 0 };
	vec_foreach (section, &image->sections) {
		uint64_t offset = address - section->header.sh_addr, slot = 0;
		if (offset >= section->header.sh_size ||
		    !(text_starts_with(section->name, ".plt") ||
		      strcmp(section->name, ".iplt") == 0))
			continue;
		const Elf_Data *code = elf_section_bytes(section);
		if (code && image->header.e_machine == EM_X86_64)
			slot = decode_x86(&section->header, code, offset, stub);
		else if (code && image->header.e_machine == EM_AARCH64)
			slot = decode_arm64(&section->header, code, offset, stub);
		return slot && find_target(image, slot, stub);
	}
	return false;
}
