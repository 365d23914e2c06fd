/* Reads the function table that Go's runtime keeps even in a stripped program, as of Go 1.18. */
#include "base/cursor.h"
#include "symbolize/symbol_table.h"

#define GO_1_18_MAGIC 0xfffffff0
#define GO_1_20_MAGIC 0xfffffff1

enum {
	WORD = 8,
	/* Of the runtime's moduledata, in words. */
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
};

static uint64_t number_at(const Elf_Data *data, uint64_t offset, size_t size)
{
	struct cursor cursor = cursor_over(data->d_buf, data->d_size);
	cursor_bytes(&cursor, offset);
	return cursor_uint(&cursor, size);
}

/* Where Go's code starts, which with cgo is not where .text does. 0 if unknown. */
static uint64_t text_from_module(const struct elf_image *image, uint64_t header, uint64_t names)
{
	const Elf_Data *data = elf_section_bytes(elf_image_section(image, ".go.module")
							 ?: elf_image_section(image, ".noptrdata"));
	for (uint64_t at = 0; data && at < data->d_size; at += WORD)
		if (number_at(data, at + (uint64_t)MODULE_HEADER * WORD, WORD) == header &&
		    number_at(data, at + (uint64_t)MODULE_NAMES * WORD, WORD) == names)
			return number_at(data, at + (uint64_t)MODULE_TEXT * WORD, WORD);
	return 0;
}

void symbol_table_add_go(struct symbol_table *table, const struct elf_image *image)
{
	const struct elf_section *section =
		elf_image_section(image, ".gopclntab")
			?: elf_image_section(image, ".data.rel.ro.gopclntab");
	const Elf_Data *data = elf_section_bytes(section);
	if (!data)
		return;
	struct cursor header = cursor_over(data->d_buf, data->d_size);
	uint64_t magic = cursor_uint(&header, 4);
	cursor_bytes(&header, 3);
	uint64_t word_size = cursor_uint(&header, 1), count = cursor_uint(&header, WORD);
	cursor_bytes(&header, WORD); /* the number of files */
	uint64_t text = cursor_uint(&header, WORD), names = cursor_uint(&header, WORD);
	cursor_bytes(&header, UINT64_C(3) * WORD); /* the other tables */
	uint64_t functions = cursor_uint(&header, WORD);
	if (header.failed || (magic != GO_1_18_MAGIC && magic != GO_1_20_MAGIC) ||
	    word_size != WORD || names > data->d_size || functions > data->d_size ||
	    count > (data->d_size - functions) / 8)
		return;
	if (!text)
		text = text_from_module(image, section->header.sh_addr,
					section->header.sh_addr + names);

	const char *bytes = data->d_buf, *last_nul = memrchr(bytes, '\0', data->d_size);
	for (uint64_t i = 0; text && last_nul && i < count; i++) {
		uint64_t row = functions + 8 * i;
		uint64_t start = number_at(data, row, 4), end = number_at(data, row + 8, 4);
		uint64_t function = functions + number_at(data, row + 4, 4);
		uint64_t name = names + number_at(data, function + 4, 4);
		if (end > start && number_at(data, function, 4) == start &&
		    name < (uint64_t)(last_nul - bytes) && bytes[name])
			vec_push(&table->symbols,
				 (struct table_symbol){ text + start, bytes + name, end - start,
							SYMBOL_LOCAL });
	}
}
