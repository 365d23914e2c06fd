#include "symbolize/debug_info.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "symbolize/dwarf_image.h"
#include "symbolize/dwarf_name.h"

enum {
	MAX_NESTING = 256,
};

struct span {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef VEC(struct span) span_list;

struct debug_info {
	struct dwarf_image own, shared;
	bool with_lines, units_listed;
	span_list units;
	struct map functions; /* a span_list for each unit looked into, by its offset */
	struct map names;     /* by the address of a DIE */
	struct interner strings;
};

struct debug_info *debug_info_create(const struct elf_image *image, const struct elf_image *shared,
				     bool with_lines)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));
	info->with_lines = with_lines;
	dwarf_image_init(&info->own, image, with_lines);
	if (shared)
		dwarf_image_init(&info->shared, shared, false);
	if (info->own.dwarf && info->shared.dwarf)
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	map_foreach (entry, &info->functions) {
		vec_deinit((span_list *)entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&info->functions);
	map_deinit(&info->names);
	vec_deinit(&info->units);
	interner_deinit(&info->strings);
	dwarf_image_deinit(&info->own);
	dwarf_image_deinit(&info->shared);
	free(info);
}

static void add_spans(span_list *spans, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end) /* linkers move discarded code to 0 or 1 */
			vec_push(spans, (struct span){ start, end, *die });
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(b->die.addr, a->die.addr);
}

static struct span *find_span(const span_list *spans, uint64_t address)
{
	struct span *last = NULL;
	for (size_t low = 0, high = spans->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (spans->items[middle].start > address) {
			high = middle;
		} else {
			last = &spans->items[middle];
			low = middle + 1;
		}
	}
	return last && address < last->end ? last : NULL;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

/* Visits each DIE once, in the file's order, however a damaged file links them. */
static void list_functions(span_list *spans, const Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_NESTING] = { *unit };
	size_t depth = dwarf_child(&path[0], &path[1]) == 0;
	const void *last = NULL;
	while (depth) {
		Dwarf_Die *die = &path[depth];
		if ((const void *)die->addr <= last)
			return;
		last = die->addr;
		int tag = dwarf_tag(die);
		if (tag == DW_TAG_subprogram)
			add_spans(spans, die);
		if (may_hold_functions(tag) && depth + 1 < MAX_NESTING &&
		    dwarf_child(die, die + 1) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

static struct span *find_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address)
{
	struct map_entry *entry = map_slot(&info->functions, dwarf_dieoffset(unit));
	if (!entry->pointer) {
		span_list *spans = entry->pointer = xcalloc(1, sizeof(span_list));
		list_functions(spans, unit);
		vec_sort(spans, compare_spans);
	}
	return find_span(entry->pointer, address);
}

static void list_units(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	while (dwarf_get_units(info->own.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		if (die.addr)
			add_spans(&info->units, &die);
	vec_sort(&info->units, compare_spans);
	info->units_listed = true;
}

static bool find_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
	/* The quick way is by .debug_aranges, which clang leaves out. */
	if (!info->units_listed && dwarf_addrdie(info->own.dwarf, address, unit) &&
	    find_function(info, unit, address))
		return true;
	if (!info->units_listed)
		list_units(info);
	const struct span *span = find_span(&info->units, address);
	if (span)
		*unit = span->die;
	return span;
}

/* Moves `scope` to the block or inlined call in it that holds `address`. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;
	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(&child, address) == 1) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static const char *name_of(struct debug_info *info, Dwarf_Die *die)
{
	struct map_entry *entry = map_find(&info->names, (uintptr_t)die->addr);
	if (!entry) {
		CLEANUP(buf_deinit) struct buf name = { 0 };
		dwarf_name_add(&name, die);
		entry = map_insert(&info->names, (uintptr_t)die->addr);
		entry->value = intern(&info->strings, buf_string(&name), name.size);
	}
	return entry->value ? interned_string(&info->strings, entry->value) : NULL;
}

/* GCC may split a function and inline the part again, which looks like a call from its heading. */
static bool is_own_part(struct debug_info *info, Dwarf_Die *call, Dwarf_Die *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;
	int heading;
	return name_of(info, call) == name_of(info, caller) &&
	       dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
	       dwarf_decl_line(call, &heading) == 0 && line == (Dwarf_Word)heading;
}

static void find_line(Dwarf_Die *unit, uint64_t address, struct elf_scope *scope)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;
	if (line && dwarf_lineno(line, &number) == 0) {
		scope->source = dwarf_linesrc(line, NULL, NULL);
		scope->line = number;
	}
}

static void find_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct elf_scope *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0) {
		caller->source = dwarf_filesrc(files, file, NULL, NULL);
		caller->line = line;
	}
}

void debug_info_find(struct debug_info *info, uint64_t address, struct elf_place *place)
{
	place->count = 1;
	place->scopes[0] = (struct elf_scope){ 0 };
	Dwarf_Die unit, calls[CAPTURE_MAX_INLINE_DEPTH]; /* outermost first */
	if (!info->own.dwarf || !find_unit(info, address, &unit))
		return;
	if (info->with_lines)
		find_line(&unit, address, &place->scopes[0]);
	const struct span *function = find_function(info, &unit, address);
	if (!function)
		return;
	place->offset = address - function->start;
	Dwarf_Die scope = calls[0] = function->die;
	while (place->count < CAPTURE_MAX_INLINE_DEPTH && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
		    !is_own_part(info, &scope, &calls[place->count - 1]))
			calls[place->count++] = scope;
	for (size_t i = 0; i < place->count; i++) {
		Dwarf_Die *call = &calls[place->count - 1 - i];
		if (i)
			place->scopes[i] = (struct elf_scope){ 0 };
		if (i && info->with_lines)
			find_call_site(&unit, call + 1, &place->scopes[i]);
		place->scopes[i].function = name_of(info, call);
	}
}
