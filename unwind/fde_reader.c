#include "unwind/fde_reader.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_BITS 0x0f
#define BASE_BITS 0x70

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
	uint64_t base = (encoding & BASE_BITS) == DW_EH_PE_pcrel ? address : 0;
	switch (encoding & FORMAT_BITS) {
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

/* How the FDEs of a CIE store their LSDA's address (the high half) and their own (the low). */
static uint64_t encodings_of(const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	uint8_t lsda = DW_EH_PE_omit, own = DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation; data.at && *letter; letter++) {
		if (*letter == 'R')
			own = (uint8_t)cursor_uint(&data, 1);
		else if (*letter == 'L')
			lsda = (uint8_t)cursor_uint(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, (uint8_t)cursor_uint(&data, 1), 0);
	}
	return map_pair(lsda, own);
}

static bool read_fde(const struct fde_reader *reader, const Dwarf_FDE *entry, struct fde *fde)
{
	struct cursor fields = { entry->start, entry->end, false };
	uint64_t encodings = map_get(&reader->encodings, entry->CIE_pointer);
	uint8_t own = (uint8_t)encodings, lsda = (uint8_t)(encodings >> 32);
	fde->start = read_pointer(&fields, own, reader->address + (fields.at - reader->bytes.at));
	fde->size_field = fields;
	fde->size = read_pointer(&fields, own & FORMAT_BITS, 0);
	fde->size_field.end = fields.at;
	if (fields.failed)
		return false;
	/* The LSDA's address follows one byte that gives its size. */
	fde->has_landing_pads = lsda != DW_EH_PE_omit && cursor_uint(&fields, 1) &&
				read_pointer(&fields, lsda & FORMAT_BITS, 0);
	return fde->size;
}

bool fde_reader_next(struct fde_reader *reader, struct fde *fde)
{
	Elf_Data data = { .d_buf = (void *)reader->bytes.at,
			  .d_size = cursor_left(&reader->bytes) };
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off next;
	     data.d_size && !dwarf_next_cfi(reader->ident, &data, reader->is_eh_frame,
					    reader->offset, &next, &entry);) {
		uint64_t offset = reader->offset;
		reader->offset = next;
		if (dwarf_cfi_cie_p(&entry))
			map_slot(&reader->encodings, offset)->value = encodings_of(&entry.cie);
		else if (entry.fde.end < entry.fde.start)
			break;
		else if (read_fde(reader, &entry.fde, fde))
			return true;
	}
	return false;
}

void fde_reader_deinit(struct fde_reader *reader)
{
	map_deinit(&reader->encodings);
}
