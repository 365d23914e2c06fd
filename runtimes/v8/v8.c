#include "runtimes/v8/v8.h"

#include "base/alloc.h"
#include "unwind/code_flow.h"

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
	if (query->kind == PC_RETURN || !code_flow_rule_ahead(query, rule))
		rule->kind = RULE_FRAME_POINTER;
	return true;
}

const struct runtime v8_runtime = {
	.recognizes = recognizes,
	.rule_without_tables = rule_for_builtin,
};
