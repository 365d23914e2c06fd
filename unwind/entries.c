/* Finds where functions start in a file without tables: symbols, and whatever the code calls. */
#include "base/alloc.h"
#include "unwind/flow.h"
#include "unwind/machine.h"
#include "unwind/module.h"

enum {
	MAX_SWEEP_SIZE = 8 << 20,
};

static void add_symbols(struct unwind_module *module, const char *section)
{
	struct cursor symbols = module_section(module, section, NULL);
	while (cursor_left(&symbols) >= sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;
		__builtin_memcpy(&symbol, cursor_bytes(&symbols, sizeof(symbol)), sizeof(symbol));
		/* The cold part of a function is entered with a frame, and is no entry. */
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
			vec_push(&module->entries, symbol.st_value);
	}
}

/* An address that is merely taken may be a label; a function's comes after the end of another. */
static void add_targets(struct unwind_module *module)
{
	GElf_Shdr text;
	if (!module_has_section(module, ".text", &text) || text.sh_size > MAX_SWEEP_SIZE)
		return;
	AUTO_FREE uint8_t *code = xmalloc(text.sh_size + 1);
	size_t size = module_read(module, text.sh_addr, code, text.sh_size);
	struct instruction instruction;
	for (size_t at = 0; at < size; at += instruction.size) {
		if (!machine_decode(code + at, size - at, text.sh_addr + at, &instruction))
			instruction.size = MACHINE_HAS_LINK_REGISTER ? 4 : 1;
		else if ((instruction.flow == FLOW_CALL || instruction.flow == FLOW_NEXT) &&
			 instruction.target - text.sh_addr < size)
			vec_push(&module->entries, instruction.target);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool flow_find_entry(struct unwind_module *module, uint64_t address, uint64_t *entry,
		     uint64_t *next)
{
	if (!module->entries_collected) {
		add_symbols(module, ".dynsym");
		add_symbols(module, ".symtab");
		add_targets(module);
		vec_sort(&module->entries, compare_addresses);
		module->entries_collected = true;
	}
	size_t low = 0, high = module->entries.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (module->entries.items[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	*entry = module->entries.items[low - 1];
	*next = low < module->entries.count ? module->entries.items[low] : UINT64_MAX;
	return true;
}
