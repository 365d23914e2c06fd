/* The inside of a module, for the sources of rules. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "unwind/cfi.h"
#include "unwind/golang.h"
#include "unwind/rule.h"

/* Runtimes whose generated code needs to be known. */
enum runtime {
	RUNTIME_UNCHECKED,
	RUNTIME_OTHER,
	RUNTIME_V8,
	RUNTIME_PYTHON,
};

struct unwind_module {
	int fd; /* or -1 */
	bool borrows_fd;
	char *image; /* or NULL */
	uint64_t size;
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments;
	enum runtime runtime;

	/* The rest is read on demand, and dropped by a trim. */
	Elf *elf;
	size_t loaded_size;
	struct rule_table table;
	struct cfi cfi;
	struct go_table go;
	bool entries_collected;
	VEC(uint64_t) entries; /* sorted starts of functions, for code without tables */
};

/* Reads up to `size` bytes at a virtual address, within one segment. Returns how many. */
size_t module_read(const struct unwind_module *module, uint64_t address, void *out, size_t size);

/* The first segment of a type, and the PT_LOAD that holds an address; or NULL. */
const Elf64_Phdr *module_segment(const struct unwind_module *module, uint32_t type);
const Elf64_Phdr *module_segment_at(const struct unwind_module *module, uint64_t address);

/* libelf's view, or NULL. */
Elf *module_elf(struct unwind_module *module);
bool module_has_section(struct unwind_module *module, const char *name, GElf_Shdr *header);
/* A section's bytes, uncompressed, until the next trim. Empty if there is no such section. */
struct cursor module_section(struct unwind_module *module, const char *name, uint64_t *address);

/* Whether the kernel may start a process at the entry point; a library's is meaningless. */
bool module_is_program(const struct unwind_module *module);
enum runtime module_runtime(struct unwind_module *module);
