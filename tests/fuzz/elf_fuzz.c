/* Symbol tables, PLT stubs, Go's table, .gnu_debugdata and DWARF of a damaged file. */
#include "base/alloc.h"
#include "runtimes/go/scheduler.h"
#include "symbolize/demangle.h"
#include "symbolize/elf_file.h"

static void describe(struct elf_file *file, uint64_t address)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	struct elf_place place;
	if (!elf_file_describe(file, address, 0, ELF_INLINED | ELF_LINES, &place))
		return;
	for (size_t i = 0; i < place.count; i++) {
		demangle_short(&name, place.scopes[i].function);
		buf_add_string(&name, place.scopes[i].source ?: "");
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_image *image = elf_image_from_memory(xmemdup(data, size), size);
	if (image)
		go_scheduler_find(image);
	elf_image_destroy(image);
	struct elf_file *file = elf_file_from_memory(data, size);
	if (!file)
		return 0;
	struct elf_symbol symbol;
	for (size_t position = 0; position < 64 && elf_file_next(file, &position, &symbol);)
		describe(file, symbol.address + symbol.size / 2);
	uint64_t address;
	for (uint64_t offset = 0; offset < size && offset < 0x1000; offset += 16)
		if (elf_file_address_of(file, offset, &address))
			describe(file, address);
	elf_file_destroy(file);
	return 0;
}
