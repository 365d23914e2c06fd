#include "unwind/function_starts.h"

#include <string.h>

#include "base/alloc.h"
#include "unwind/instruction.h"

enum {
	MAX_SWEEP_SIZE = 8 << 20,
};

static void add_symbols(struct function_starts *starts, struct elf_image *image,
			const char *section)
{
	struct cursor symbols = elf_image_contents(image, section);
	while (cursor_left(&symbols) >= sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;
		memcpy(&symbol, cursor_bytes(&symbols, sizeof(symbol)), sizeof(symbol));
		/* A local symbol may be a function's cold part, which is entered with a frame. */
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
			vec_push(&starts->addresses, symbol.st_value);
	}
}

/* Decodes all of .text, and notes each address in it that is called or computed. */
static void add_targets(struct function_starts *starts, struct elf_image *image)
{
	const struct elf_section *section = elf_image_section(image, ".text");
	if (!section || section->header.sh_size > MAX_SWEEP_SIZE)
		return;
	const GElf_Shdr text = section->header;
	AUTO_FREE uint8_t *code = xmalloc(text.sh_size + 1);
	size_t size = elf_image_read_at(image, text.sh_addr, code, text.sh_size);
	struct instruction instruction;
	for (size_t at = 0; at < size; at += instruction.size) {
		if (!machine_decode(code + at, size - at, text.sh_addr + at, &instruction))
			instruction.size = MACHINE_HAS_LINK_REGISTER ? 4 : 1;
		else if ((instruction.flow == FLOW_CALL || instruction.flow == FLOW_NEXT) &&
			 instruction.target - text.sh_addr < size)
			vec_push(&starts->addresses, instruction.target);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool function_starts_find(struct function_starts *starts, struct elf_image *image, uint64_t address,
			  uint64_t *start, uint64_t *next)
{
	if (!starts->collected) {
		add_symbols(starts, image, ".dynsym");
		add_symbols(starts, image, ".symtab");
		add_targets(starts, image);
		vec_sort(&starts->addresses, compare_addresses);
		starts->collected = true;
	}
	size_t low = 0, high = starts->addresses.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (starts->addresses.items[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	*start = starts->addresses.items[low - 1];
	*next = low < starts->addresses.count ? starts->addresses.items[low] : UINT64_MAX;
	return true;
}

void function_starts_deinit(struct function_starts *starts)
{
	vec_deinit(&starts->addresses);
	starts->collected = false;
}
