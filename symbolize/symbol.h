/* What symbol tables and DWARF have to say about an address in an ELF file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/records.h"

struct elf_symbol {
	const char *name; /* as in the file: see symbolize/demangle.h */
	uint64_t address, size;
	bool indirect; /* an ifunc: this is the resolver that picks the real function */
};

/* A function that is active at some address, and the line that it has reached. */
struct elf_scope {
	const char *function; /* mangled */
	const char *source;   /* a path; NULL if unknown */
	uint32_t line;
};

/* The function that holds an address, and those that are inlined into it there. */
struct elf_place {
	uint64_t offset; /* of the address in the outermost function */
	size_t count;
	struct elf_scope scopes[CAPTURE_MAX_INLINE_DEPTH]; /* the innermost inlined one first */
};
