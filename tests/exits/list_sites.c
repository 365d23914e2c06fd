/*
 * usage: list-sites FILE
 *
 * Prints where funclatency would probe each function of FILE if it timed it by its exits, for
 * comparison with another disassembler. Addresses are in hex, and each line starts with a word:
 *
 *	function START END NAME
 *	site ADDRESS ROLE         for the function above, once for each role
 *	refused REASON
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "collectors/funclatency/code/exits.h"

static void list_function(struct machine_code *code, const struct elf_symbol *symbol)
{
	static const char *const roles[] = { "start", "arrive", "stay", "jump", "return" };
	site_list sites = { 0 };
	struct error err;
	printf("function %" PRIx64 " %" PRIx64 " %s\n", symbol->address,
	       symbol->address + symbol->size, symbol->name);
	if (exits_find(code, symbol->address, &sites, &err))
		printf("refused %s\n", err.message);
	sites_merge(&sites);
	vec_foreach (site, &sites)
		for (size_t bit = 0; bit < ARRAY_SIZE(roles); bit++)
			if (site->roles >> bit & 1)
				printf("site %" PRIx64 " %s\n", site->address, roles[bit]);
	vec_deinit(&sites);
}

int main(int argc, char **argv)
{
	struct elf_file *file = argc == 2 ? elf_file_open(argv[1]) : NULL;
	if (!file) {
		fputs("usage: list-sites ELF-FILE\n", stderr);
		return 2;
	}
	elf_file_add_debug(file, argv[1], NULL);
	struct machine_code *code = machine_code_create(file);
	struct elf_symbol symbol;
	uint64_t last = 0;
	for (size_t position = 0; elf_file_next(file, &position, &symbol); last = symbol.address)
		if (symbol.address != last && !strstr(symbol.name, ".cold"))
			list_function(code, &symbol);
	machine_code_destroy(code);
	elf_file_destroy(file);
	return 0;
}
