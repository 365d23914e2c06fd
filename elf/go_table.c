/*
 * The table has a section of its own only in some files. In position-independent code it is data
 * that needs relocation, which an external linker merges into .data.rel.ro. Its header has also
 * stopped saying where Go's code starts, which with cgo is not where .text does.
 *
 * So we find both the way the runtime does: through its `moduledata`, a struct in writable data
 * that starts with a pointer to the table. No symbol marks that struct in a stripped file. We know
 * it by its contents, which repeat several facts of the table's header.
 */
#include "elf/go_table.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define BUILD_INFO_MAGIC "\xff Go buildinf:"

struct table_header {
	uint32_t magic;
	uint8_t padding[2], instruction_alignment, pointer_size;
	uint64_t function_count, file_count, unused_text;
	/* These are offsets from the header. */
	uint64_t names, units, files, pc_values, functions;
};

struct go_slice {
	uint64_t address, length, capacity;
};

/* The first fields of the runtime's struct, which have not moved since Go 1.16. */
struct moduledata {
	uint64_t header;
	struct go_slice names, units, files, pc_values, functions, function_index;
	uint64_t buckets;
	uint64_t min_pc, max_pc;
	uint64_t text;
};

/*
 * `functions` starts with an index: a row for each function, and a last one for the end of the
 * code. A row holds the function's offset from `text` and the place of its record, in four bytes
 * each.
 */
enum {
	ROW_SIZE = 8,
	ROW_RECORD = 4,

	RECORD_START = 0,
	RECORD_NAME = 4,
	RECORD_FRAME_SIZES = 16,
	RECORD_FLAGS_1_18 = 37,
	RECORD_FLAGS_1_20 = 41,

	FLAG_WRITES_SP = 2,
};

/* Bytes of the file in which the moduledata may lie. */
struct data_copy {
	uint64_t address;
	size_t size;
	uint8_t *bytes;
};

static struct cursor from(struct cursor cursor, uint64_t offset)
{
	cursor_bytes(&cursor, offset);
	return cursor;
}

static uint32_t number_at(struct cursor cursor, uint64_t offset)
{
	uint32_t number = 0;
	cursor = from(cursor, offset);
	const void *bytes = cursor_bytes(&cursor, sizeof(number));
	if (bytes)
		memcpy(&number, bytes, sizeof(number));
	return number;
}

static struct data_copy copy_data(const struct elf_image *image, uint64_t address, uint64_t size)
{
	if (size > image->size || size > ELF_MAX_CONTENTS_SIZE)
		size = 0;
	struct data_copy data = { .address = address, .bytes = xmalloc(size + 1) };
	data.size = elf_image_read_at(image, address, data.bytes, size);
	return data;
}

static void data_copy_deinit(struct data_copy *data)
{
	free(data->bytes);
}

/*
 * Fills in pointers as the dynamic loader would for a file loaded at address 0. Most linkers have
 * done that already, but lld leaves zeroes. A relative relocation is one that names no symbol.
 */
static void relocate(const struct elf_image *image, struct data_copy *data)
{
	uint64_t address = elf_image_dynamic_value(image, DT_RELA);
	uint64_t left = elf_image_dynamic_value(image, DT_RELASZ);
	Elf64_Rela batch[1024];
	while (left >= sizeof(*batch) && data->size >= sizeof(uint64_t)) {
		size_t size = left < sizeof(batch) ? left : sizeof(batch);
		if (elf_image_read_at(image, address, batch, size) != size)
			return;
		for (size_t i = 0; i < size / sizeof(*batch); i++) {
			uint64_t offset = batch[i].r_offset - data->address;
			if (offset <= data->size - sizeof(uint64_t) &&
			    !ELF64_R_SYM(batch[i].r_info))
				memcpy(data->bytes + offset, &batch[i].r_addend, sizeof(uint64_t));
		}
		address += size;
		left -= size;
	}
}

static bool describes_table(const struct elf_image *image, const struct moduledata *module,
			    struct table_header *header)
{
	return module->function_index.address == module->functions.address &&
	       module->names.address > module->header &&
	       module->functions.address > module->names.address &&
	       module->max_pc > module->min_pc && module->min_pc >= module->text &&
	       elf_image_read_at(image, module->header, header, sizeof(*header)) ==
		       sizeof(*header) &&
	       (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       header->pointer_size == sizeof(uint64_t) &&
	       module->names.address == module->header + header->names &&
	       module->functions.address == module->header + header->functions &&
	       module->function_index.length == header->function_count + 1;
}

static bool search_data(const struct elf_image *image, const struct data_copy *data,
			struct moduledata *module, struct table_header *header)
{
	for (size_t at = -data->address % sizeof(uint64_t); at + sizeof(*module) <= data->size;
	     at += sizeof(uint64_t)) {
		/* Nearly all other data fails this test, which saves copying it. */
		const uint8_t *names = data->bytes + at + offsetof(struct moduledata, names);
		if (memcmp(names + offsetof(struct go_slice, length),
			   names + offsetof(struct go_slice, capacity), sizeof(uint64_t)) != 0)
			continue;
		memcpy(module, data->bytes + at, sizeof(*module));
		if (describes_table(image, module, header))
			return true;
	}
	return false;
}

static bool search_range(const struct elf_image *image, uint64_t address, uint64_t size,
			 struct moduledata *module, struct table_header *header)
{
	CLEANUP(data_copy_deinit) struct data_copy data = copy_data(image, address, size);
	if (search_data(image, &data, module, header))
		return true;
	relocate(image, &data);
	return search_data(image, &data, module, header);
}

/* Linkers put data that the program may change into the last writable segment. */
static const GElf_Phdr *data_segment(const struct elf_image *image)
{
	const GElf_Phdr *last = NULL;
	vec_foreach (segment, &image->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && segment->p_filesz)
			last = segment;
	return last;
}

static bool find_moduledata(const struct elf_image *image, struct moduledata *module,
			    struct table_header *header)
{
	if (image->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    image->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	const struct elf_section *section =
		elf_image_section(image, ".go.module") ?: elf_image_section(image, ".noptrdata");
	if (section)
		return search_range(image, section->header.sh_addr, section->header.sh_size, module,
				    header);
	const GElf_Phdr *segment = elf_image_has_sections(image) ? NULL : data_segment(image);
	return segment && search_range(image, segment->p_vaddr, segment->p_filesz, module, header);
}

static bool has_build_info(const struct elf_image *image)
{
	const GElf_Phdr *segment = data_segment(image);
	if (!segment)
		return false;
	CLEANUP(data_copy_deinit)
	struct data_copy data = copy_data(image, segment->p_vaddr, segment->p_filesz);
	return memmem(data.bytes, data.size, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC));
}

unsigned go_minor_version(const struct elf_image *image)
{
	enum {
		VERSION_AT = 33 /* after a header, and a byte with its length */
	};
	const struct elf_section *section = elf_image_section(image, ".go.buildinfo");
	char info[64] = "";
	if (section)
		elf_image_read_at(image, section->header.sh_addr, info, sizeof(info) - 1);
	const char *version = info + VERSION_AT;
	return text_starts_with(info, BUILD_INFO_MAGIC) && text_starts_with(version, "go1.")
		       ? strtoul(version + strlen("go1."), NULL, 10)
		       : 0;
}

bool go_is_in_image(const struct elf_image *image)
{
	/* A linker's --gc-sections and strip's --remove-section may take some of these away. */
	static const char *const sections[] = { ".noptrdata", ".go.module", ".gopclntab",
						".go.buildinfo", ".note.go.buildid" };
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (elf_image_section(image, sections[i]))
			return true;
	struct moduledata module;
	struct table_header header;
	return !elf_image_has_sections(image) &&
	       (has_build_info(image) || find_moduledata(image, &module, &header));
}

static uint64_t row_address(const struct go_table *table, size_t row)
{
	return table->text + number_at(table->functions, row * ROW_SIZE);
}

struct go_table *go_table_create(const struct elf_image *image)
{
	struct moduledata module;
	struct table_header header;
	if (!find_moduledata(image, &module, &header))
		return NULL;
	struct data_copy copy =
		copy_data(image, module.header, header.functions + module.functions.length);
	copy.bytes[copy.size] = '\0'; /* so that even a damaged name ends */
	struct cursor bytes = cursor_over(copy.bytes, copy.size);
	struct go_table *table = xmalloc(sizeof(*table));
	*table = (struct go_table){
		.bytes = copy.bytes,
		.size = copy.size,
		.names = from(bytes, header.names),
		.pc_values = from(bytes, header.pc_values),
		.functions = from(bytes, header.functions),
		.function_count = header.function_count,
		.text = module.text,
		.instruction_alignment = header.instruction_alignment,
		.flags_offset = header.magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20,
	};
	/* If a linker has moved parts of the code apart, the offsets would name wrong code. */
	if (table->function_count < cursor_left(&table->functions) / ROW_SIZE &&
	    row_address(table, 0) == module.min_pc &&
	    row_address(table, table->function_count) == module.max_pc)
		return table;
	go_table_destroy(table);
	return NULL;
}

void go_table_destroy(struct go_table *table)
{
	if (table)
		free(table->bytes);
	free(table);
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
	struct cursor record =
		from(table->functions, number_at(table->functions, index * ROW_SIZE + ROW_RECORD));
	struct cursor name = from(table->names, number_at(record, RECORD_NAME));
	struct cursor flags = from(record, table->flags_offset);
	*function = (struct go_function){
		.name = cursor_left(&name) ? (const char *)name.at : "",
		.start = row_address(table, index),
		.end = row_address(table, index + 1),
		.switches_stack = cursor_uint(&flags, 1) & FLAG_WRITES_SP,
		.frame_sizes = number_at(record, RECORD_FRAME_SIZES),
	};
	return !flags.failed && function->end > function->start &&
	       table->text + number_at(record, RECORD_START) == function->start;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->function_count + 1;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (row_address(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && low <= table->function_count && go_table_function(table, low - 1, function);
}

/*
 * The sizes are a list of runs. Each run is two varints: the change of the size in zigzag coding,
 * starting from -1, and the number of instruction units for which it holds. A change of 0 ends the
 * list. So 2, 4, 48, 30, 0 says that the size is 0 for 4 units and then 24 for 30 units.
 */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t address, int32_t *size)
{
	struct cursor runs = from(table->pc_values, function->frame_sizes);
	uint64_t end = 0;
	for (uint32_t value = UINT32_MAX; function->frame_sizes && !runs.failed;) {
		uint32_t change = (uint32_t)cursor_varint(&runs);
		if (!change && end)
			break;
		value += change >> 1 ^ -(change & 1);
		end += cursor_varint(&runs) * table->instruction_alignment;
		*size = (int32_t)value;
		if (address - function->start < end)
			return *size < INT32_MAX / 2;
	}
	return false;
}
