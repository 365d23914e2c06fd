#include "collectors/record/translate/interpreter_code.h"

#include <string.h>

#include "base/alloc.h"
#include "elf/exports.h"

enum {
	LARGEST_PART_SIZE = 256 << 10,
};

void interpreter_code_deinit(struct interpreter_code *code)
{
	map_deinit(&code->exported);
	map_deinit(&code->roles);
}

/* The unwinder's own image may have been unloaded, and is not ours to load. */
static void read_symbols(struct interpreter_code *code, int fd)
{
	struct elf_image *image = elf_image_borrow_fd(fd);
	code->is_read = true;
	code->is_stripped = image && !elf_image_section_of_type(image, SHT_SYMTAB);
	for (struct elf_exports exports = { .image = image };
	     code->is_stripped && elf_exports_next(&exports);)
		map_slot(&code->exported, exports.symbol.st_value);
	elf_image_destroy(image);
}

/* Where the jump at `address` leads, if the five bytes there can be one; or else 0. */
static uint64_t jump_target(const uint8_t *bytes, uint64_t address)
{
	int32_t word;
	memcpy(&word, bytes + !MACHINE_HAS_LINK_REGISTER, sizeof(word));
	if (!MACHINE_HAS_LINK_REGISTER)
		return bytes[0] == 0xe9 ? address + 5 + word : 0;
	return address % 4 || (uint32_t)word >> 26 != 5
		       ? 0
		       : address + (int32_t)((uint32_t)word << 6) / 16;
}

/*
 * A compiler moves a function's rare cases to a part of their own, which no exported symbol covers.
 * Only such a part jumps into the middle of the function.
 */
static bool is_part_of_evaluator(const struct interpreter_file *file,
				 const struct unwind_frame *frame)
{
	uint64_t size = frame->place.address - frame->function;
	if (!frame->function || !file->evaluator_size || size > LARGEST_PART_SIZE)
		return false;
	const struct elf_image *image = unwind_module_image(frame->place.module);
	AUTO_FREE uint8_t *bytes = xmalloc(size);
	size = elf_image_read_at(image, frame->function, bytes, size);
	for (uint64_t i = 0; i + 5 <= size; i++)
		if (jump_target(bytes + i, frame->function + i) - file->evaluator - 1 <
		    file->evaluator_size - 1)
			return true;
	return false;
}

static enum native_role find_role(struct interpreter_code *code,
				  const struct interpreter_file *file,
				  const struct unwind_frame *frame)
{
	if (!code->is_read)
		read_symbols(code, unwind_module_image(frame->place.module)->fd);
	if (frame->place.address - file->evaluator < file->evaluator_size ||
	    is_part_of_evaluator(file, frame))
		return NATIVE_EVALUATOR;
	return !code->is_stripped || map_find(&code->exported, frame->function) ? NATIVE_INTERPRETER
										: NATIVE_HIDDEN;
}

enum native_role interpreter_code_role(struct interpreter_code *code,
				       const struct interpreter_file *file,
				       const struct unwind_frame *frame)
{
	uint64_t known = map_get(&code->roles, frame->place.address);
	if (!known) {
		known = find_role(code, file, frame) + 1;
		map_slot(&code->roles, frame->place.address)->value = known;
	}
	return known - 1;
}
