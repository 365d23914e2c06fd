#include "runtimes/v8/v8.h"

#include <stdio.h>

#include "base/alloc.h"
#include "elf/exports.h"
#include "runtimes/interpreter.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/frames.h"
#include "unwind/code_flow.h"

enum {
	BUILTIN_ALIGNMENT = 32
};

/* A build of V8 exports at least one of these, and add-ons have no use for them. */
static bool recognizes(struct elf_image *image)
{
	return elf_image_mentions_symbol(image, "_ZN2v88internal7Builtin") ||
	       elf_image_mentions_symbol(image, "_ZN2v88internal8Builtins") ||
	       elf_image_mentions_symbol(image, "_ZN2v87Isolate10Initialize");
}

/* The linker and the C library put code without CFI in these sections. It is no builtin. */
static bool is_linker_code(const struct elf_image *image, uint64_t address)
{
	static const char *const names[] = { ".plt",  ".plt.sec", ".plt.got",
					     ".iplt", ".init",    ".fini" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct elf_section *section = elf_image_section(image, names[i]);
		if (section && address - section->header.sh_addr < section->header.sh_size)
			return true;
	}
	return false;
}

/*
 * V8's builtins were generated when it was built. They lie in its file with no CFI, and like the
 * code that it generates later they have a frame pointer whenever they make a call. A builtin that
 * was interrupted may have no frame yet, so there we first try to follow its instructions.
 */
static bool rule_for_builtin(const struct rule_query *query, struct rule *rule)
{
	if (is_linker_code(query->image, query->address))
		return false;
	/* A frame that has been deoptimized returns to the start of a builtin, which no call
	 * precedes. */
	if (query->kind == PC_RETURN && rule->call == CALL_NONE) {
		if (query->address % BUILTIN_ALIGNMENT)
			return false;
		rule->call = CALL_INDIRECT;
		rule->at_pc = true;
	}
	if (query->kind == PC_RETURN || !code_flow_rule_ahead(query, rule))
		rule->kind = RULE_FRAME_POINTER;
	return true;
}

/* In the order of struct v8_layout: Node 18, 20, 22, 24 and 26. */
/* clang-format off */
static const struct v8_layout layouts[] = {
	{ 10, 2,  24, 16, 32,  32, 54,  16, 24,  2, 6, 7,  195, 240, 240, 257, 170, 256 },
	{ 11, 3,  24, 16, 32,  32, 54,  16, 24,  2, 6, 7,  191, 245, 252, 262, 167, 261 },
	{ 12, 4,  32, 16, 32,  24, 64,   8, 16,  2, 6, 7,  205, 206, 210, 274, 167, 272 },
	{ 13, 6,  32, 24, 40,  24, 64,   8, 16,  3, 7, 8,  186, 187, 192, 282, 167, 280 },
	{ 14, 6,  32, 24, 40,  24, 64,   8, 16,  3, 7, 8,  185, 186, 192, 288, 166, 286 },
};
/* clang-format on */

enum {
	TABLE_VERSION,
	TABLE_LAYOUT,
	TABLE_BYTECODE_SIZES,
	TABLE_BYTECODE_COUNT,
};

static unsigned read_constant(struct elf_image *image, const char *name)
{
	uint64_t address = elf_exports_find(image, name).st_value;
	uint32_t value = 0;
	elf_image_read_at(image, address, &value, address ? sizeof(value) : 0);
	return value;
}

/* A build with other options, as for Electron, has other numbers for its types or its integers. */
static bool examine(struct elf_image *image, struct interpreter_file *found)
{
	if (!elf_image_mentions_symbol(image, "v8dbg_SmiShiftSize"))
		return false;
	found->evaluator = elf_exports_find(image, "_ZN2v82V810GetVersionEv").st_value;
	found->tables[TABLE_VERSION] =
		elf_exports_find(image, "_ZN2v88internal7Version6major_E").st_value;
	unsigned major = read_constant(image, "_ZN2v88internal7Version6major_E");
	unsigned minor = read_constant(image, "_ZN2v88internal7Version6minor_E");
	snprintf(found->version, sizeof(found->version), "V8 %u.%u%s", major, minor,
		 MACHINE_HAS_LINK_REGISTER ? " on arm64" : "");
	for (size_t i = 0; i < ARRAY_SIZE(layouts) && !MACHINE_HAS_LINK_REGISTER; i++) {
		if (layouts[i].major != major || layouts[i].minor != minor ||
		    read_constant(image, "v8dbg_SmiShiftSize") != 31 ||
		    read_constant(image,
				  "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE") !=
			    layouts[i].shared_type)
			continue;
		GElf_Sym sizes = elf_exports_find_even_hidden(
			image, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
		found->description.kind = INTERPRETER_V8;
		found->tables[TABLE_LAYOUT] = i;
		found->tables[TABLE_BYTECODE_SIZES] = sizes.st_value;
		found->tables[TABLE_BYTECODE_COUNT] = MIN(sizes.st_size / 3, V8_BYTECODES);
	}
	return found->evaluator;
}

static void *attach(struct process_memory memory, struct interpreter_file *file)
{
	const uint64_t *tables = file->tables, bias = file->description.bias,
		       count = tables[TABLE_BYTECODE_COUNT];
	struct v8_heap heap = { memory, &layouts[tables[TABLE_LAYOUT]],
				.version_address = bias + tables[TABLE_VERSION] };
	for (size_t i = 0; i < ARRAY_SIZE(heap.bytecode_sizes) && count; i++)
		memory.read(memory.context, heap.bytecode_sizes[i], count,
			    bias + tables[TABLE_BYTECODE_SIZES] + i * count);
	return xmemdup(&heap, sizeof(heap));
}

static void detach(void *heap)
{
	v8_places_forget(heap);
	v8_functions_forget(heap);
	free(heap);
}

static const struct virtual_machine machine = {
	.attach = attach,
	.detach = detach,
	.step = v8_frames_step,
	.name_frame = v8_frames_name,
};

static const struct interpreter_runtime interpreter = {
	.kind = INTERPRETER_V8,
	.name = "javascript",
	.library = "libnode",
	.examine = examine,
	.machine = &machine,
};

const struct runtime v8_runtime = {
	.interpreter = &interpreter,
	.recognizes = recognizes,
	.rule_without_tables = rule_for_builtin,
};
