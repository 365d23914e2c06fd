#include "collectors/funclatency/kernel_functions.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"

/* Labels that are jumped to or are no code at all, and BPF programs, which take no such probes. */
static bool is_callable(const struct kernel_symbol *symbol)
{
	static const char *const prefixes[] = { "__SCT__", "__kvm_nvhe_", "__x86_indirect_", "asm_",
						"entry_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(symbol->name, prefixes[i]))
			return false;
	return !strstr(symbol->name, ".cold");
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

/* `position` is that of the function's first symbol. */
static void add(struct functions *functions, const struct kallsyms *kallsyms, size_t position,
		const struct kernel_symbol *match)
{
	struct function function = { .name = xstrdup(match->name), .address = match->start };
	struct kernel_symbol alias;
	while (kallsyms_next(kallsyms, &position, &alias) && alias.start == match->start) {
		vec_push(&function.aliases, (struct alias){ .name = xstrdup(alias.name) });
		if (!match->start)
			break;
	}
	vec_push(&functions->list, function);
}

static void mark_unique(struct functions *functions, const struct kallsyms *kallsyms)
{
	CLEANUP(interner_deinit) struct interner names = { 0 };
	vec_foreach (function, &functions->list)
		vec_foreach (alias, &function->aliases)
			intern_string(&names, alias->name);
	AUTO_FREE size_t *uses = xcalloc(interner_count(&names), sizeof(*uses));
	struct kernel_symbol symbol;
	uint32_t id;
	for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);)
		if (intern_find(&names, symbol.name, strlen(symbol.name), &id))
			uses[id]++;
	vec_foreach (function, &functions->list)
		vec_foreach (alias, &function->aliases)
			alias->unique = uses[intern_string(&names, alias->name)] == 1;
}

void kernel_functions_match(struct functions *functions, const struct pattern *pattern,
			    const struct kallsyms *kallsyms)
{
	struct kernel_symbol symbol;
	uint64_t address = 0;
	bool added = false;
	for (size_t first = 0, here = 0, next = 0; kallsyms_next(kallsyms, &next, &symbol);
	     here = next) {
		if (!symbol.start || symbol.start != address) {
			address = symbol.start;
			first = here;
			added = false;
		}
		if (!added && matches(pattern, symbol.name) && is_callable(&symbol)) {
			add(functions, kallsyms, first, &symbol);
			added = true;
		}
	}
	mark_unique(functions, kallsyms);
}

int kernel_functions_find(struct functions *functions, const struct pattern *pattern,
			  struct error *err)
{
	struct kallsyms *kallsyms = kallsyms_load(err);
	if (!kallsyms)
		return -1;
	kernel_functions_match(functions, pattern, kallsyms);
	kallsyms_destroy(kallsyms);
	return 0;
}
