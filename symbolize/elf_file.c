#include "symbolize/elf_file.h"

#include "base/alloc.h"
#include "symbolize/debug_info.h"
#include "symbolize/debugdata.h"
#include "symbolize/elf_symbols.h"
#include "symbolize/plt.h"
#include "symbolize/symbol_table.h"

enum {
	MAX_OPEN_FILES = 128,
	/* A file holds up to three descriptors, and the rest of the program needs some too. */
	DESCRIPTORS_PER_FILE = 8,
};

struct elf_file {
	struct elf_image *program;
	struct elf_image *debug, *shared, *debugdata; /* each may be NULL */
	struct go_table *go;                          /* NULL unless its names are needed */
	bool symbols_read;
	struct symbol_table symbols;
	struct debug_info *dwarf;
	struct interner stub_names;
};

static struct elf_file *from_image(struct elf_image *image)
{
	if (!image)
		return NULL;
	struct elf_file *file = xcalloc(1, sizeof(*file));
	file->program = image;
	return file;
}

struct elf_file *elf_file_from_fd(int fd)
{
	return from_image(elf_image_from_fd(fd));
}

struct elf_file *elf_file_from_memory(const void *image, size_t size)
{
	return from_image(elf_image_from_memory(xmemdup(image, size), size));
}

struct elf_file *elf_file_open(const char *path)
{
	return from_image(elf_image_open(path));
}

struct elf_file *elf_file_open_recorded(const struct capture_file *recorded,
					const struct search_paths *search,
					enum file_trouble *trouble)
{
	struct elf_file *file = from_image(file_search_recorded(recorded, search, trouble));
	if (!file)
		return NULL;
	elf_file_add_debug(file, recorded->path, search);
	*trouble = elf_file_is_stripped(file) ? FILE_STRIPPED : FILE_COMPLETE;
	return file;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	debug_info_destroy(file->dwarf);
	symbol_table_deinit(&file->symbols);
	interner_deinit(&file->stub_names);
	go_table_destroy(file->go);
	elf_image_destroy(file->debugdata);
	elf_image_destroy(file->shared);
	elf_image_destroy(file->debug);
	elf_image_destroy(file->program);
	free(file);
}

size_t elf_file_open_limit(void)
{
	size_t affordable = (size_t)sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_FILE;
	return affordable < MAX_OPEN_FILES ? affordable : MAX_OPEN_FILES;
}

const struct elf_image *elf_file_image(const struct elf_file *file)
{
	return file->program;
}

void elf_file_add_debug(struct elf_file *file, const char *path, const struct search_paths *search)
{
	static const struct search_paths usual = { 0 };
	search = search ?: &usual;
	if (!elf_image_has_dwarf(file->program))
		file->debug = file_search_debug(file->program, path, search);
	file->shared = file_search_shared(file->debug ?: file->program, path, search);
}

/*
 * A .symtab need not list the Go functions: `strip -x` removes them, and Go code that was built
 * without symbols may be linked into a C program that has them. The mark for the start of Go's code
 * goes whenever they do.
 */
static bool lists_go_functions(const struct elf_file *file)
{
	if (!elf_image_section_of_type(file->debug ?: file->program, SHT_SYMTAB))
		return false;
	vec_foreach (symbol, &file->symbols.symbols)
		if (strcmp(symbol->name, "runtime.text") == 0)
			return true;
	return false;
}

static struct symbol_table *symbols_of(struct elf_file *file)
{
	struct symbol_table *table = &file->symbols;
	if (file->symbols_read)
		return table;
	file->symbols_read = true;
	elf_symbols_add(table, file->program);
	if (file->debug)
		elf_symbols_add(table, file->debug);
	if (!table->has_locals)
		file->debugdata = debugdata_open(file->program);
	if (file->debugdata)
		elf_symbols_add(table, file->debugdata);
	if (elf_file_is_go(file) && !lists_go_functions(file))
		file->go = go_table_create(file->program);
	if (file->go)
		elf_symbols_add_go(table, file->go);
	symbol_table_sort(table);
	return table;
}

static bool find_stub(struct elf_file *file, uint64_t address, struct elf_symbol *symbol)
{
	struct plt_stub stub;
	if (!plt_find(file->program, address, &stub))
		return false;
	if (!stub.callee) {
		if (!symbol_table_find(symbols_of(file), stub.resolver, 0, symbol) ||
		    symbol->address != stub.resolver)
			return false;
		stub.callee = symbol->name;
	}
	AUTO_FREE char *name = xasprintf("%s@plt", stub.callee);
	uint32_t id = intern_string(&file->stub_names, name);
	*symbol = (struct elf_symbol){ interned_string(&file->stub_names, id), stub.address,
				       stub.size, false };
	return true;
}

static bool find_symbol(struct elf_file *file, uint64_t address, uint64_t function,
			struct elf_symbol *symbol)
{
	return symbol_table_find(symbols_of(file), address, function, symbol) ||
	       find_stub(file, address, symbol);
}

bool elf_file_find(struct elf_file *file, uint64_t address, struct elf_symbol *symbol)
{
	return find_symbol(file, address, 0, symbol);
}

static void find_in_dwarf(struct elf_file *file, uint64_t address, unsigned details,
			  struct elf_place *place)
{
	const struct elf_image *image = file->debug ?: file->program;
	if (!file->dwarf && elf_image_has_dwarf(image))
		file->dwarf = debug_info_create(image, file->shared, details & ELF_LINES);
	if (file->dwarf)
		debug_info_find(file->dwarf, address, place);
}

bool elf_file_describe(struct elf_file *file, uint64_t address, uint64_t function, unsigned details,
		       struct elf_place *place)
{
	struct elf_symbol symbol;
	bool has_symbol = find_symbol(file, address, function, &symbol);
	place->count = 1;
	place->scopes[0] = (struct elf_scope){ 0 };
	if (details || !has_symbol)
		find_in_dwarf(file, address, details, place);

	struct elf_scope outermost = place->scopes[place->count - 1];
	if (has_symbol) {
		outermost.function = symbol.name;
		place->offset = address - symbol.address;
	}
	size_t kept = 0;
	for (size_t i = 0; details & ELF_INLINED && i + 1 < place->count; i++)
		if (place->scopes[i].function)
			place->scopes[kept++] = place->scopes[i];
	place->scopes[kept] = outermost;
	place->count = kept + 1;
	return outermost.function;
}

bool elf_file_next(struct elf_file *file, size_t *position, struct elf_symbol *symbol)
{
	return symbol_table_next(symbols_of(file), position, symbol);
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	return elf_image_offset_of(file->program, address, offset);
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	return elf_image_address_of(file->program, offset, address);
}

bool elf_file_is_stripped(struct elf_file *file)
{
	return !symbols_of(file)->has_locals || !elf_image_has_dwarf(file->debug ?: file->program);
}

bool elf_file_is_go(const struct elf_file *file)
{
	return go_is_in_image(file->program);
}
