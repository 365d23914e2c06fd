#include "unwind/fde_index.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "unwind/fde_reader.h"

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

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

/* `writable` is the section's bytes if it is .debug_frame, else NULL. */
static void scan(struct fde_index *index, const struct elf_image *image, struct cursor bytes,
		 uint64_t address, uint8_t *writable)
{
	CLEANUP(fde_reader_deinit)
	struct fde_reader reader = {
		.ident = image->header.e_ident,
		.bytes = bytes,
		.address = address,
		.is_eh_frame = !writable,
	};
	index->base = elf_image_segment(image, PT_LOAD)->p_vaddr;
	for (struct fde fde; fde_reader_next(&reader, &fde);) {
		if (!fde.start && writable)
			memset(writable + (fde.size_field.at - bytes.at), 0,
			       cursor_left(&fde.size_field));
		else if (fde.start - index->base <= INT32_MAX)
			vec_push(&index->starts, (int32_t)(fde.start - index->base));
	}
	vec_sort(&index->starts, compare_starts);
}

void fde_index_from_eh_frame(struct fde_index *index, const struct elf_image *image,
			     struct cursor bytes, uint64_t address)
{
	if (cursor_left(&bytes))
		scan(index, image, bytes, address, NULL);
}

void fde_index_from_debug_frame(struct fde_index *index, const struct elf_image *image,
				uint8_t *bytes, size_t size)
{
	scan(index, image, cursor_over(bytes, size), 0, bytes);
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
