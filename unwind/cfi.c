#include "unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"

enum {
	MAX_EXPRESSION_OPS = 64,
	LIBDW_MEMORY_PER_RULE = 128,
};

static void open_eh_frame(struct cfi *cfi, struct elf_image *image)
{
	struct cfi_section *section = &cfi->eh;
	section->frames = image->elf ? dwarf_getcfi_elf(image->elf) : NULL;
	if (!section->frames)
		return;
	const struct elf_section *stored = elf_image_section(image, ".eh_frame");
	if (fde_index_from_header(&section->index, image))
		/* libdw has read the section and the search table, whose rows have two numbers. */
		cfi->copied_size += (stored ? stored->header.sh_size : 0) +
				    section->index.starts.count * 2 * sizeof(int32_t);
	else if (stored)
		fde_index_from_eh_frame(&section->index, image,
					elf_image_contents(image, ".eh_frame"),
					stored->header.sh_addr);
}

struct debug_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t frames[];
};

static struct debug_image *make_debug_image(const Elf64_Ehdr *original, struct cursor frames)
{
	struct debug_image *image = xmalloc(sizeof(*image) + cursor_left(&frames));
	*image = (struct debug_image){
		.header = *original,
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct debug_image, names),
				 .sh_size = sizeof(image->names) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct debug_image, frames),
				 .sh_size = cursor_left(&frames) },
		.names = "\0.debug_frame",
	};
	image->header.e_phoff = image->header.e_phnum = 0;
	image->header.e_shoff = offsetof(struct debug_image, sections);
	image->header.e_shentsize = sizeof(Elf64_Shdr);
	image->header.e_shnum = ARRAY_SIZE(image->sections);
	image->header.e_shstrndx = 1;
	memcpy(image->frames, frames.at, cursor_left(&frames));
	return image;
}

static void open_debug_frame(struct cfi *cfi, struct elf_image *image)
{
	struct cfi_section *section = &cfi->debug;
	struct cursor bytes = elf_image_contents(image, ".debug_frame");
	size_t size = cursor_left(&bytes);
	if (!size)
		return;
	struct debug_image *copy = make_debug_image(&image->header, bytes);
	cfi->copied_size += size;
	fde_index_from_debug_frame(&section->index, image, copy->frames, size);
	cfi->debug_image = copy;
	cfi->debug_elf = elf_memory((char *)copy, sizeof(*copy) + size);
	if (cfi->debug_elf)
		cfi->debug_dwarf = dwarf_begin_elf(cfi->debug_elf, DWARF_C_READ, NULL);
	section->frames = dwarf_getcfi(cfi->debug_dwarf);
}

size_t cfi_memory(const struct cfi *cfi)
{
	return cfi->copied_size +
	       (cfi->eh.index.starts.count + cfi->debug.index.starts.count) * sizeof(int32_t);
}

void cfi_deinit(struct cfi *cfi)
{
	dwarf_cfi_end(cfi->eh.frames);
	dwarf_end(cfi->debug_dwarf);
	elf_end(cfi->debug_elf);
	free(cfi->debug_image);
	fde_index_deinit(&cfi->eh.index);
	fde_index_deinit(&cfi->debug.index);
	*cfi = (struct cfi){ 0 };
}

/* Whether `ops` is no more than a register or the CFA, plus a constant. */
static bool as_sum(const Dwarf_Op *ops, size_t count, struct save *save)
{
	uint64_t base, offset;
	if (ops[0].atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		save->base = REGISTER_CFA;
		offset = count == 2 ? ops[1].number : 0;
	} else {
		if (count != 1)
			return false;
		if (ops[0].atom == DW_OP_bregx) {
			base = ops[0].number;
			offset = ops[0].number2;
		} else if (ops[0].atom >= DW_OP_breg0 && ops[0].atom <= DW_OP_breg31) {
			base = ops[0].atom - DW_OP_breg0;
			offset = ops[0].number;
		} else {
			return false;
		}
		if (base >= UNWIND_REGISTERS)
			return false;
		save->base = (uint8_t)base;
	}
	save->offset = (int32_t)offset;
	return save->offset == (int64_t)offset;
}

static struct save compile(struct rule_table *table, const Dwarf_Op *ops, size_t count,
			   bool is_value)
{
	struct save save = { .kind = is_value ? SAVE_VALUE : SAVE_AT };
	if (!count || count > MAX_EXPRESSION_OPS)
		return (struct save){ .kind = SAVE_UNKNOWN };
	if (as_sum(ops, count, &save))
		return save;
	save.kind = is_value ? SAVE_VALUE_EXPRESSION : SAVE_AT_EXPRESSION;
	save.offset = (int32_t)table->expressions.count;
	vec_push(&table->expressions,
		 (struct expression){ (uint32_t)table->ops.count, (uint32_t)count });
	for (size_t i = 0; i < count; i++)
		vec_push(&table->ops, ops[i]);
	return save;
}

enum column {
	COLUMN_UNDEFINED,
	COLUMN_SAME,
	COLUMN_SAVED,
};

static enum column read_column(struct rule_table *table, Dwarf_Frame *frame, int column,
			       struct save *save)
{
	Dwarf_Op space[3], *ops;
	size_t count;
	*save = (struct save){ .kind = SAVE_UNKNOWN };
	if (dwarf_frame_register(frame, column, space, &ops, &count))
		return COLUMN_SAVED;
	if (!count)
		return ops ? COLUMN_UNDEFINED : COLUMN_SAME;
	if (count == 1 && ops[0].atom == DW_OP_regx) {
		if (ops[0].number < UNWIND_REGISTERS)
			*save = (struct save){ .kind = SAVE_VALUE, .base = (uint8_t)ops[0].number };
		return COLUMN_SAVED;
	}
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	*save = compile(table, ops, count - is_value, is_value);
	return COLUMN_SAVED;
}

static enum rule_kind translate(struct rule_table *table, Dwarf_Frame *frame, struct rule *rule)
{
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	if (return_column < 0 || return_column > REGISTER_PC)
		return RULE_NONE;
	struct save save;
	enum column column = read_column(table, frame, return_column, &save);
	if (column == COLUMN_UNDEFINED)
		return return_column == MACHINE_RETURN_COLUMN ? RULE_ROOT : RULE_NONE;
	if (column == COLUMN_SAME) {
		if (return_column == REGISTER_PC)
			return RULE_NONE;
		save = (struct save){ .kind = SAVE_VALUE, .base = (uint8_t)return_column };
	}
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count))
		return RULE_NONE;
	rule->cfa = compile(table, ops, count, true);
	rule->interrupts = is_signal;
	save.target = REGISTER_PC;
	rule_add_save(table, rule, save);

	/* libdw calls rbx undefined where CFI is silent, so that has to mean unchanged too. */
	for (int number = 0; number < UNWIND_REGISTERS; number++) {
		bool matters =
			is_signal || number == UNWIND_SP || MACHINE_CALLEE_SAVED >> number & 1;
		if (!matters || read_column(table, frame, number, &save) != COLUMN_SAVED)
			continue;
		save.target = (uint8_t)number;
		if (number != UNWIND_SP || save.kind != SAVE_VALUE || save.base != REGISTER_CFA ||
		    save.offset)
			rule_add_save(table, rule, save);
	}
	return RULE_STEP;
}

static bool section_rule(struct cfi *cfi, struct cfi_section *section,
			 void (*open)(struct cfi *, struct elf_image *),
			 const struct rule_query *query, struct rule *rule)
{
	if (!section->opened)
		open(cfi, query->image);
	section->opened = true;
	uint64_t address = rule_query_instruction(query);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!section->frames || dwarf_cfi_addrframe(section->frames, address, &frame))
		return false;
	cfi->copied_size += LIBDW_MEMORY_PER_RULE;
	rule->function = fde_index_find(&section->index, address);
	rule->from_cfi = true;
	rule->kind = translate(query->table, frame, rule);
	return true;
}

bool cfi_rule(struct cfi *cfi, const struct rule_query *query, struct rule *rule)
{
	return section_rule(cfi, &cfi->eh, open_eh_frame, query, rule) ||
	       section_rule(cfi, &cfi->debug, open_debug_frame, query, rule);
}
