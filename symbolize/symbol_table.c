#include "symbolize/symbol_table.h"

#include "base/alloc.h"
#include "base/text.h"

enum {
	RADIX_BITS = 11,
	RADIX = 1 << RADIX_BITS,
};

/* A radix sort: large programs have some 100,000 functions, and qsort was most of their cost. */
static void sort_by_address(struct symbol_table *table)
{
	size_t count = table->symbols.count;
	struct table_symbol *from = table->symbols.items;
	struct table_symbol *to = xreallocarray(NULL, count, sizeof(*to));
	uint64_t varying = 0;
	for (size_t i = 1; i < count; i++)
		varying |= from[i].address ^ from[0].address;
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += RADIX_BITS) {
		size_t starts[RADIX + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i].address >> shift) % RADIX + 1]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i].address >> shift) % RADIX]++] = from[i];
		struct table_symbol *sorted = to;
		to = from;
		from = sorted;
	}
	free(to);
	table->symbols.items = from;
	table->symbols.capacity = count;
}

void symbol_table_sort(struct symbol_table *table)
{
	if (!table->symbols.count)
		return;
	sort_by_address(table);
	vec_reserve(&table->highest_ends, table->symbols.count);
	uint64_t highest_end = 0;
	vec_foreach (symbol, &table->symbols) {
		if (!(symbol->flags & SYMBOL_UNSIZED) &&
		    symbol->address + symbol->size > highest_end)
			highest_end = symbol->address + symbol->size;
		vec_push(&table->highest_ends, highest_end);
	}
}

void symbol_table_deinit(struct symbol_table *table)
{
	vec_deinit(&table->symbols);
	vec_deinit(&table->highest_ends);
	interner_deinit(&table->plain_names);
}

static size_t plain_length(const char *name)
{
	return strcspn(name, "@");
}

/* Lower is better: `read` before `__read` before `__GI___libc_read`, `free` before `cfree`. */
static uint64_t alias_rank(const struct table_symbol *symbol)
{
	size_t length = plain_length(symbol->name), underscores = strspn(symbol->name, "_");
	if (text_starts_with(symbol->name, "__vdso_"))
		return 0; /* its alias would look like the C library's function that calls it */
	bool old = symbol->flags & SYMBOL_OLD_VERSION ||
		   (symbol->name[length] && symbol->name[length + 1] != '@');
	uint64_t rank = !!(symbol->flags & SYMBOL_UNSIZED);
	rank = rank * 2 + !!(symbol->flags & SYMBOL_LABEL);
	rank = rank * 2 + !!(symbol->flags & SYMBOL_LOCAL);
	rank = rank * 4 + (underscores < 3 ? underscores : 3);
	rank = rank * 2 + old;
	return rank << 32 | (uint32_t)length;
}

static int compare_aliases(const void *left, const void *right)
{
	const struct table_symbol *a = left, *b = right;
	uint64_t rank_a = alias_rank(a), rank_b = alias_rank(b);
	return COMPARE(rank_a, rank_b) ?: strcmp(a->name, b->name) ?: COMPARE(b->size, a->size);
}

/* The index of the first symbol above `address`. */
static size_t first_above(const struct symbol_table *table, uint64_t address)
{
	size_t first = 0;
	for (size_t count = table->symbols.count; count;) {
		size_t half = count / 2;
		bool below = table->symbols.items[first + half].address <= address;
		first += below ? half + 1 : 0;
		count = below ? count - half - 1 : half;
	}
	return first;
}

/* Puts the aliases that end before index `end` in order, and returns where they start. */
static size_t rank_aliases(struct symbol_table *table, size_t end)
{
	struct table_symbol *symbols = table->symbols.items;
	uint64_t address = symbols[end - 1].address;
	size_t first = address ? first_above(table, address - 1) : 0;
	if (!(symbols[first].flags & SYMBOL_RANKED))
		vec_qsort(symbols + first, end - first, sizeof(*symbols), compare_aliases);
	symbols[first].flags |= SYMBOL_RANKED;
	return first;
}

static struct elf_symbol describe(struct symbol_table *table, const struct table_symbol *symbol)
{
	/* In glibc's loader, some functions have no name but their internal alias. */
	const char *name =
		symbol->name + (text_starts_with(symbol->name, "__GI_") ? strlen("__GI_") : 0);
	size_t length = plain_length(name);
	if (name[length])
		name = interned_string(&table->plain_names,
				       intern(&table->plain_names, name, length));
	return (struct elf_symbol){ name, symbol->address,
				    symbol->flags & SYMBOL_UNSIZED ? 0 : symbol->size,
				    symbol->flags & SYMBOL_INDIRECT };
}

/* The innermost symbol before index `end` whose stated size covers `address`. */
static const struct table_symbol *find_sized(struct symbol_table *table, size_t end,
					     uint64_t address)
{
	while (end && table->highest_ends.items[end - 1] > address) {
		size_t first = rank_aliases(table, end);
		for (size_t i = first; i < end; i++) {
			const struct table_symbol *symbol = &table->symbols.items[i];
			if (!(symbol->flags & SYMBOL_UNSIZED) &&
			    address - symbol->address < symbol->size)
				return symbol;
		}
		end = first;
	}
	return NULL;
}

/*
 * Assembly often states no size. Such a symbol owns what follows it if it lies in the same function
 * according to CFI or, lacking CFI, if no function in between can have been stripped.
 */
static const struct table_symbol *find_unsized(struct symbol_table *table, size_t end,
					       uint64_t address, uint64_t function)
{
	size_t at_start = function && function <= address ? first_above(table, function) : 0;
	if (at_start && table->symbols.items[at_start - 1].address == function &&
	    table->symbols.items[end - 1].flags & SYMBOL_LABEL)
		end = at_start; /* the function's name is better than that of a loop in it */
	const struct table_symbol *symbol = &table->symbols.items[rank_aliases(table, end)];
	if (!(symbol->flags & SYMBOL_UNSIZED) || address - symbol->address >= symbol->size)
		return NULL;
	bool owns = function ? symbol->address >= function : table->has_locals;
	return owns || address == symbol->address ? symbol : NULL;
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t function,
		       struct elf_symbol *symbol)
{
	size_t end = first_above(table, address);
	if (!end)
		return false;
	const struct table_symbol *found =
		find_sized(table, end, address) ?: find_unsized(table, end, address, function);
	if (found)
		*symbol = describe(table, found);
	return found;
}

/* Whether a better alias is the same but for its version, or comes from another table. */
static bool repeats_alias(const struct table_symbol *first, const struct table_symbol *symbol)
{
	size_t length = plain_length(symbol->name);
	for (const struct table_symbol *other = symbol; other-- > first;)
		if (strncmp(other->name, symbol->name, length) == 0 &&
		    plain_length(other->name) == length)
			return true;
	return false;
}

bool symbol_table_next(struct symbol_table *table, size_t *position, struct elf_symbol *symbol)
{
	while (*position < table->symbols.count) {
		const struct table_symbol *next = &table->symbols.items[(*position)++];
		size_t first = rank_aliases(table, first_above(table, next->address));
		if (!(next->flags & SYMBOL_LABEL) &&
		    !repeats_alias(&table->symbols.items[first], next)) {
			*symbol = describe(table, next);
			return true;
		}
	}
	return false;
}
