#include "symbolize/dwarf_name.h"

#include <dwarf.h>

#include "symbolize/demangle.h"

enum {
	MAX_LINKS = 16,
};

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The declaration is what lies inside the namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;
	for (int i = 0; i < MAX_LINKS; i++, die = next)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(&die, DW_AT_specification, &link),
				       &next))
			break;
	return die;
}

/* Moves `scope` to its child that is or holds `target`. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
	Dwarf_Die next;
	if (dwarf_child(scope, &next) != 0 || next.addr > target->addr)
		return false;
	do
		*scope = next;
	while (dwarf_siblingof(scope, &next) == 0 && next.addr <= target->addr);
	return true;
}

static void add_scopes(struct buf *out, Dwarf_Die *function)
{
	Dwarf_Die target = declaration_of(*function), scope;
	if (!dwarf_diecu(&target, &scope, NULL, NULL))
		return;
	int language = dwarf_srclang(&scope);
	if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	    language == DW_LANG_C11 || language == DW_LANG_Go)
		return;
	while (step_towards(&scope, &target) && scope.addr != target.addr) {
		int tag = dwarf_tag(&scope);
		if (tag == DW_TAG_lexical_block)
			continue;
		const char *nameless =
			tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
		buf_printf(out, "%s::", string_of(&scope, DW_AT_name) ?: nameless);
	}
}

void dwarf_name_add(struct buf *out, Dwarf_Die *function)
{
	/* In C the linkage name is an internal alias, such as __GI_read. */
	const char *linkage = string_of(function, DW_AT_linkage_name)
				      ?: string_of(function, DW_AT_MIPS_linkage_name);
	const char *name = string_of(function, DW_AT_name);
	if (linkage && (!name || demangle_applies(linkage))) {
		buf_add_string(out, linkage);
	} else if (name) {
		add_scopes(out, function);
		buf_add_string(out, name);
	}
}
