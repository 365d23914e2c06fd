/* The exits and ifuncs of the functions in a damaged file. */
#include "collectors/funclatency/code/exits.h"
#include "collectors/funclatency/code/ifunc.h"

#define MAX_SYMBOLS 64

static void find_sites(struct machine_code *code, uint64_t entry)
{
	site_list sites = { 0 };
	address_list implementations = { 0 };
	struct error err;
	if (exits_find(code, entry, &sites, &err) && sites.count)
		abort();
	struct machine_instruction instruction;
	vec_foreach (site, &sites)
		if (!machine_code_decode(code, site->address, &instruction) ||
		    instruction.fit != PROBE_FITS)
			abort();
	if (!ifunc_implementations(code, entry, &implementations, &err))
		exits_jump_to_start(code, &implementations);
	vec_deinit(&sites);
	vec_deinit(&implementations);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file *file = elf_file_from_memory(data, size);
	if (!file)
		return 0;
	struct machine_code *code = machine_code_create(file);
	struct elf_symbol symbol;
	for (size_t position = 0;
	     position < MAX_SYMBOLS && elf_file_next(file, &position, &symbol);)
		find_sites(code, symbol.address);
	machine_code_destroy(code);
	elf_file_destroy(file);
	return 0;
}
