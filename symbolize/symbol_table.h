/* The functions of one program, gathered from the symbol tables of its files. */
#pragma once

#include "base/intern.h"
#include "symbolize/symbol.h"

enum symbol_flag {
	SYMBOL_LOCAL = 1,
	SYMBOL_OLD_VERSION = 2,
	SYMBOL_INDIRECT = 4,
	SYMBOL_UNSIZED = 8, /* its size is the room up to the next symbol or its section's end */
	SYMBOL_LABEL = 16,  /* local, without type or size: it may lie inside a function */
	SYMBOL_RANKED = 32, /* it is the first at its address, and its aliases are in order */
};

struct table_symbol {
	uint64_t address;
	const char *name; /* borrowed from its image, perhaps with "@VERSION" */
	uint32_t size, flags;
};

/* All zeroes is an empty one. Add everything, then sort once. */
struct symbol_table {
	VEC(struct table_symbol) symbols;
	/* For each index, the highest end of a sized symbol up to there. It bounds a search. */
	VEC(uint64_t) highest_ends;
	struct interner plain_names; /* names that have had their "@VERSION" cut off */
	bool has_locals; /* it has local symbols, so it is likely to list every function */
};

void symbol_table_sort(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

/* `function` is the start of the function according to CFI, or 0. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t function,
		       struct elf_symbol *symbol);
/* Lists the symbols by address, without labels or repeats. Start with *position at 0. */
bool symbol_table_next(struct symbol_table *table, size_t *position, struct elf_symbol *symbol);
