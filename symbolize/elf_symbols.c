#include "symbolize/elf_symbols.h"

enum {
	VERSION_HIDDEN = 0x8000,
};

struct source {
	Elf_Data *symbols, *versions;
	const Elf_Data *strings;
};

/* The room from a symbol to the end of its section; 0 unless that holds code. */
static uint64_t code_room(const struct elf_image *image, const GElf_Sym *symbol)
{
	if (symbol->st_shndx >= image->sections.count)
		return 0;
	const GElf_Shdr *section = &image->sections.items[symbol->st_shndx].header;
	uint64_t offset = symbol->st_value - section->sh_addr;
	if (!(section->sh_flags & SHF_EXECINSTR) || offset >= section->sh_size)
		return 0;
	return section->sh_size - offset;
}

static bool is_function(const struct elf_image *image, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	return type == STT_NOTYPE && code_room(image, symbol); /* assembly may state no type */
}

static uint32_t flags_of(const GElf_Sym *symbol, GElf_Versym version)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	bool local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	return (local ? SYMBOL_LOCAL : 0) | (symbol->st_size ? 0 : SYMBOL_UNSIZED) |
	       (local && type == STT_NOTYPE && !symbol->st_size ? SYMBOL_LABEL : 0) |
	       (version & VERSION_HIDDEN ? SYMBOL_OLD_VERSION : 0) |
	       (type == STT_GNU_IFUNC ? SYMBOL_INDIRECT : 0);
}

static void add_source(struct symbol_table *table, const struct elf_image *image,
		       struct source source)
{
	if (!source.symbols || !source.strings || !source.strings->d_size)
		return;
	const char *strings = source.strings->d_buf;
	const char *last_nul = memrchr(strings, '\0', source.strings->d_size);
	GElf_Sym symbol;
	for (int i = 1; last_nul && gelf_getsym(source.symbols, i, &symbol); i++) {
		if (!is_function(image, &symbol) || symbol.st_name >= last_nul - strings ||
		    symbol.st_size > UINT32_MAX)
			continue;
		const char *name = strings + symbol.st_name;
		/* arm64's "$x" and an assembler's ".L1" only mark places. */
		if (!name[0] || name[0] == '@' ||
		    (!symbol.st_size && (name[0] == '$' || name[0] == '.')))
			continue;
		GElf_Versym version = 0;
		if (source.versions)
			gelf_getversym(source.versions, i, &version);
		uint32_t flags = flags_of(&symbol, version);
		uint32_t size = symbol.st_size ?: code_room(image, &symbol) ?: 1;
		vec_push(&table->symbols,
			 (struct table_symbol){ symbol.st_value, name, size, flags });
		table->has_locals |= (flags & (SYMBOL_LOCAL | SYMBOL_LABEL)) == SYMBOL_LOCAL;
	}
}

static struct source from_section(const struct elf_image *image, uint32_t type)
{
	const struct elf_section *symbols = elf_image_section_of_type(image, type);
	if (!symbols || symbols->header.sh_link >= image->sections.count)
		return (struct source){ 0 };
	const struct elf_section *strings = &image->sections.items[symbols->header.sh_link];
	const struct elf_section *versions =
		type == SHT_DYNSYM ? elf_image_section_of_type(image, SHT_GNU_versym) : NULL;
	return (struct source){
		.symbols = elf_getdata(symbols->handle, NULL),
		.versions = versions ? elf_getdata(versions->handle, NULL) : NULL,
		.strings =
			strings->header.sh_type == SHT_STRTAB ? elf_section_bytes(strings) : NULL,
	};
}

static Elf_Data *data_at(const struct elf_image *image, uint64_t address, uint64_t size,
			 Elf_Type type)
{
	uint64_t offset;
	if (!address || !size || size > image->size ||
	    !elf_image_offset_of(image, address, &offset))
		return NULL;
	return elf_getdata_rawchunk(image->elf, (int64_t)offset, size, type);
}

static bool word_at(const struct elf_image *image, uint64_t address, uint32_t *word)
{
	uint64_t offset;
	return elf_image_offset_of(image, address, &offset) &&
	       elf_image_read(image, word, sizeof(*word), offset);
}

/* A GNU hash table states no count, but the last symbol ends the chain that starts highest. */
static uint32_t count_by_gnu_hash(const struct elf_image *image, uint64_t address)
{
	uint32_t bucket_count, first, bloom_count, last = 0, hash;
	if (!word_at(image, address, &bucket_count) || !word_at(image, address + 4, &first) ||
	    !word_at(image, address + 8, &bloom_count))
		return 0;
	address += 16 + gelf_fsize(image->elf, ELF_T_ADDR, bloom_count, EV_CURRENT);
	Elf_Data *buckets = data_at(image, address, 4 * (uint64_t)bucket_count, ELF_T_WORD);
	for (uint32_t i = 0; buckets && i < bucket_count; i++) {
		memcpy(&hash, (const char *)buckets->d_buf + 4 * (size_t)i, sizeof(hash));
		last = hash > last ? hash : last;
	}
	if (last < first)
		return 0;
	address += 4 * (uint64_t)bucket_count;
	for (; word_at(image, address + 4 * (uint64_t)(last - first), &hash); last++)
		if (hash & 1)
			return last + 1;
	return 0;
}

/* A file without section headers still has the symbols that the dynamic loader uses. */
static struct source from_segment(const struct elf_image *image)
{
	uint64_t hash = elf_image_dynamic_value(image, DT_HASH);
	uint64_t gnu_hash = elf_image_dynamic_value(image, DT_GNU_HASH);
	uint32_t count = 0;
	if (!(hash && word_at(image, hash + 4, &count)) && gnu_hash)
		count = count_by_gnu_hash(image, gnu_hash);
	return (struct source){
		.symbols = data_at(image, elf_image_dynamic_value(image, DT_SYMTAB),
				   gelf_fsize(image->elf, ELF_T_SYM, count, EV_CURRENT), ELF_T_SYM),
		.versions = data_at(image, elf_image_dynamic_value(image, DT_VERSYM),
				    2 * (uint64_t)count, ELF_T_HALF),
		.strings = data_at(image, elf_image_dynamic_value(image, DT_STRTAB),
				   elf_image_dynamic_value(image, DT_STRSZ), ELF_T_BYTE),
	};
}

void elf_symbols_add(struct symbol_table *table, const struct elf_image *image)
{
	add_source(table, image, from_section(image, SHT_SYMTAB));
	add_source(table, image,
		   elf_image_has_sections(image) ? from_section(image, SHT_DYNSYM)
						 : from_segment(image));
}

void elf_symbols_add_go(struct symbol_table *table, const struct go_table *go)
{
	struct go_function function;
	for (size_t i = 0; i < go->function_count; i++)
		if (go_table_function(go, i, &function) && function.name[0])
			vec_push(&table->symbols,
				 (struct table_symbol){ function.start, function.name,
							function.end - function.start,
							SYMBOL_LOCAL });
}
