#include "elf/exports.h"

#include <string.h>

bool elf_exports_next(struct elf_exports *exports)
{
	exports->table =
		exports->table
			?: elf_image_section_of_type(exports->image,
						     exports->has_hidden ? SHT_SYMTAB : SHT_DYNSYM);
	const struct elf_section *table = exports->table;
	Elf_Data *symbols = table ? elf_getdata(table->handle, NULL) : NULL;
	while (symbols && gelf_getsym(symbols, exports->index++, &exports->symbol)) {
		exports->name = elf_strptr(exports->image->elf, table->header.sh_link,
					   exports->symbol.st_name);
		if (exports->name && exports->symbol.st_shndx != SHN_UNDEF)
			return true;
	}
	return false;
}

static GElf_Sym find(struct elf_exports exports, const char *name)
{
	while (elf_exports_next(&exports))
		if (strcmp(exports.name, name) == 0)
			return exports.symbol;
	return (GElf_Sym){ 0 };
}

GElf_Sym elf_exports_find(struct elf_image *image, const char *name)
{
	return find((struct elf_exports){ .image = image }, name);
}

GElf_Sym elf_exports_find_even_hidden(struct elf_image *image, const char *name)
{
	GElf_Sym symbol = elf_exports_find(image, name);
	return symbol.st_value ? symbol
			       : find((struct elf_exports){ image, .has_hidden = true }, name);
}
