#include "collectors/funclatency/functions.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbolize/kallsyms.h"

/* Labels that are jumped to or are no code at all, and BPF programs, which take no such probes. */
static bool is_callable(const struct kernel_symbol *symbol)
{
	static const char *const prefixes[] = { "__SCT__", "__kvm_nvhe_", "__x86_indirect_", "asm_",
						"entry_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(symbol->name, prefixes[i]))
			return false;
	return !strstr(symbol->name, ".cold") && strcmp(symbol->module, "bpf") != 0;
}

/* A function that the compiler has specialized is called f.isra.0 or f.constprop.0. */
static bool matches(const struct pattern *pattern, const char *name)
{
	if (pattern_matches(pattern, name))
		return true;
	const char *dot = strchr(name, '.');
	if (!dot || strstr(dot, ".part"))
		return false;
	AUTO_FREE char *original = xstrndup(name, dot - name);
	return pattern_matches(pattern, original);
}

static void mark_ambiguous(struct functions *functions)
{
	CLEANUP(interner_deinit) struct interner names = { 0 };
	VEC(size_t) uses = { 0 };
	vec_foreach (function, &functions->list)
		++*vec_slot(&uses, intern_string(&names, function->name));
	vec_foreach (function, &functions->list)
		function->ambiguous = *vec_slot(&uses, intern_string(&names, function->name)) > 1;
	vec_deinit(&uses);
}

int functions_find_in_kernel(struct functions *functions, const struct pattern *pattern,
			     struct error *err)
{
	struct kallsyms *kallsyms = kallsyms_load(err);
	if (!kallsyms)
		return -1;
	struct kernel_symbol symbol;
	uint64_t last = 0;
	for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);) {
		if ((last && symbol.start == last) || !matches(pattern, symbol.name) ||
		    !is_callable(&symbol))
			continue;
		vec_push(&functions->list, (struct function){ .name = xstrdup(symbol.name),
							      .address = symbol.start });
		last = symbol.start;
	}
	kallsyms_destroy(kallsyms);
	mark_ambiguous(functions);
	return 0;
}
