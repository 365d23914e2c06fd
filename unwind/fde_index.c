#include "unwind/fde_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"

bool fde_index_from_header(struct fde_index *index, const struct elf_image *image)
{
	struct {
		uint8_t version, pointer_encoding, count_encoding, table_encoding;
		uint32_t pointer, count;
	} header;
	const GElf_Phdr *segment = elf_image_segment(image, PT_GNU_EH_FRAME);
	if (!segment ||
	    elf_image_read_at(image, segment->p_vaddr, &header, sizeof(header)) != sizeof(header) ||
	    header.version != 1 || (header.pointer_encoding & 7) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	index->base = segment->p_vaddr;
	uint64_t address = index->base + sizeof(header);
	for (size_t left = header.count; left;) {
		int32_t rows[4096][2];
		size_t count = left < ARRAY_SIZE(rows) ? left : ARRAY_SIZE(rows);
		size_t size = count * sizeof(rows[0]);
		if (elf_image_read_at(image, address, rows, size) != size)
			break;
		for (size_t i = 0; i < count; i++)
			vec_push(&index->starts, rows[i][0]);
		address += size;
		left -= count;
	}
	return true;
}

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_udata4:
		return base + cursor_uint(cursor, 4);
	case DW_EH_PE_sdata4:
		return base + (uint64_t)(int32_t)cursor_uint(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_uint(cursor, 8);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static uint8_t fde_encoding(const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; data.at && *letter; letter++) {
		if (*letter == 'R')
			return (uint8_t)cursor_uint(&data, 1);
		if (*letter == 'L')
			cursor_uint(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, (uint8_t)cursor_uint(&data, 1), 0);
	}
	return DW_EH_PE_absptr;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void scan(struct fde_index *index, const struct elf_image *image, Elf_Data *data,
		 uint64_t address, bool is_eh)
{
	CLEANUP(map_deinit) struct map encodings = { 0 };
	uint8_t *bytes = data->d_buf;
	Dwarf_CFI_Entry entry;
	index->base = elf_image_segment(image, PT_LOAD)->p_vaddr;
	for (Dwarf_Off at = 0, next;
	     !dwarf_next_cfi(image->header.e_ident, data, is_eh, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			map_slot(&encodings, at)->value = fde_encoding(&entry.cie);
			continue;
		}
		if (entry.fde.end < entry.fde.start)
			break;
		struct cursor fde = { entry.fde.start, entry.fde.end, false };
		uint8_t encoding = (uint8_t)map_get(&encodings, entry.fde.CIE_pointer);
		uint64_t start = read_pointer(&fde, encoding, address + (fde.at - bytes));
		uint8_t *range = bytes + (fde.at - bytes);
		if (!read_pointer(&fde, encoding & 0x0f, 0) || fde.failed)
			continue;
		if (!start && !is_eh)
			memset(range, 0, fde.at - range);
		else if (start - index->base <= INT32_MAX)
			vec_push(&index->starts, (int32_t)(start - index->base));
	}
	vec_sort(&index->starts, compare_starts);
}

void fde_index_from_eh_frame(struct fde_index *index, const struct elf_image *image,
			     struct cursor bytes, uint64_t address)
{
	Elf_Data data = { .d_buf = (void *)bytes.at, .d_size = cursor_left(&bytes) };
	if (data.d_size)
		scan(index, image, &data, address, true);
}

void fde_index_from_debug_frame(struct fde_index *index, const struct elf_image *image,
				uint8_t *bytes, size_t size)
{
	scan(index, image, &(Elf_Data){ .d_buf = bytes, .d_size = size }, 0, false);
}

void fde_index_deinit(struct fde_index *index)
{
	vec_deinit(&index->starts);
}

uint64_t fde_index_find(const struct fde_index *index, uint64_t address)
{
	size_t low = 0, high = index->starts.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (index->starts.items[middle] <= (int64_t)(address - index->base))
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index->base + (uint64_t)index->starts.items[low - 1] : 0;
}
