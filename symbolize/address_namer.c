#include "symbolize/address_namer.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/names.h"
#include "base/text.h"
#include "symbolize/demangle.h"
#include "symbolize/hex.h"

enum {
	SMALLEST_PAGE = 4096,
};

#define AMBIGUOUS UINT64_MAX

struct file {
	struct elf_file *elf; /* NULL if it cannot be read */
	bool indexed;
	struct map starts; /* of functions, by start_key() */
};

struct address_namer {
	struct symbolizer_options options;
	struct interner paths;
	VEC(struct file) files; /* by the id of the path */
	struct buf scratch;
};

struct address_namer *address_namer_create(const struct symbolizer_options *options)
{
	struct address_namer *namer = xcalloc(1, sizeof(*namer));
	namer->options = *options;
	return namer;
}

static void close_files(struct address_namer *namer)
{
	vec_foreach (file, &namer->files) {
		elf_file_destroy(file->elf);
		map_deinit(&file->starts);
	}
	vec_deinit(&namer->files);
	interner_deinit(&namer->paths);
	namer->paths = (struct interner){ 0 };
}

void address_namer_destroy(struct address_namer *namer)
{
	close_files(namer);
	buf_deinit(&namer->scratch);
	free(namer);
}

static struct file *file_at(struct address_namer *namer, const char *path)
{
	uint32_t id;
	if (intern_find(&namer->paths, path, strlen(path), &id))
		return vec_slot(&namer->files, id);
	if (namer->files.count > elf_file_open_limit())
		close_files(namer);
	struct file *file = vec_slot(&namer->files, intern_string(&namer->paths, path));
	AUTO_FREE char *full = xasprintf("%s%s", namer->options.search.sysroot ?: "", path);
	file->elf = elf_file_open(full);
	if (file->elf)
		elf_file_add_debug(file->elf, path, &namer->options.search);
	return file;
}

/* Loading keeps the offset in a page, which tells namesakes apart and shows a rebuilt file. */
static uint64_t start_key(const char *name, size_t length, uint64_t start)
{
	return hash_bytes(name, name_without_arguments(name, length)) + start % SMALLEST_PAGE;
}

static void index_start(struct file *file, const char *name, uint64_t start)
{
	struct map_entry *entry = map_slot(&file->starts, start_key(name, strlen(name), start));
	entry->value = entry->value && entry->value != start ? AMBIGUOUS : start;
}

static void index_starts(struct file *file, struct buf *scratch)
{
	struct elf_symbol symbol;
	for (size_t position = 0; elf_file_next(file->elf, &position, &symbol);) {
		index_start(file, symbol.name, symbol.address);
		scratch->size = 0;
		demangle_short(scratch, symbol.name);
		index_start(file, buf_string(scratch), symbol.address);
	}
	file->indexed = true;
}

static bool is_at_offset(struct file *file, uint64_t address, uint64_t offset)
{
	struct elf_symbol symbol;
	return elf_file_find(file->elf, address, &symbol) && address - symbol.address == offset;
}

/* perf prints a file offset, the file's own address or the address as it ran. */
static bool locate(struct address_namer *namer, struct file *file, uint64_t printed,
		   const char *symbol, uint64_t *address)
{
	if (!elf_file_address_of(file->elf, printed, address))
		*address = printed;
	size_t length = name_without_offset(symbol, strlen(symbol));
	uint64_t offset;
	struct slice suffix = slice_of(symbol + length);
	if (!slice_take(&suffix, "+") || !hex_take(&suffix, &offset) ||
	    is_at_offset(file, *address, offset))
		return true;
	*address = printed;
	if (is_at_offset(file, *address, offset))
		return true;
	if (!file->indexed)
		index_starts(file, &namer->scratch);
	const char *version = memchr(symbol, '@', length);
	if (version)
		length = version - symbol;
	uint64_t start = map_get(&file->starts, start_key(symbol, length, printed - offset));
	*address = start + offset;
	return start && start != AMBIGUOUS && is_at_offset(file, *address, offset);
}

/* Escaped, so that no name can pass for a tab or a line's end. */
static void add_scope(struct address_namer *namer, const struct elf_scope *scope,
		      struct buf *answer)
{
	namer->scratch.size = 0;
	demangle_short(&namer->scratch, scope->function);
	text_add_terminal(answer, buf_string(&namer->scratch));
	buf_add_char(answer, '\t');
	text_add_terminal(answer, scope->source ? basename(scope->source) : "??");
	buf_printf(answer, ":%u", scope->line);
}

void address_namer_answer(struct address_namer *namer, char *question, struct buf *answer)
{
	const char *number = strsep(&question, "\t"), *symbol = strsep(&question, "\t");
	uint64_t printed, address;
	struct slice digits = slice_of(number);
	if (!question || !hex_take(&digits, &printed))
		return;
	struct file *file = file_at(namer, question);
	unsigned details = ELF_LINES | (namer->options.no_inline ? 0 : ELF_INLINED);
	struct elf_place place;
	if (!file->elf || !locate(namer, file, printed, symbol, &address) ||
	    !elf_file_describe(file->elf, address, 0, details, &place))
		return;
	for (size_t i = 0; i < place.count; i++) {
		if (i)
			buf_add_char(answer, '\t');
		add_scope(namer, &place.scopes[i], answer);
	}
}
