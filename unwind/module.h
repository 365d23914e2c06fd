/*
 * A module is one ELF file as the unwinder sees it. It makes the rule for an address from the best
 * source that the file offers, and remembers it. Each source is read when it is first needed. A
 * module is for one thread at a time.
 */
#pragma once

#include "unwind/rule.h"
#include "unwind/runtime.h"

struct unwind_module;

/*
 * These return NULL for what is not a loadable ELF file of this machine. `fd` stays the caller's,
 * who may dup3() an identical copy of the file over it at any time. `image` is copied.
 */
struct unwind_module *unwind_module_borrow_fd(int fd);
struct unwind_module *unwind_module_from_memory(const void *image, size_t size);
void unwind_module_destroy(struct unwind_module *module);

/* The module's own address for the file offset at which an executable mapping starts. */
bool unwind_module_address(const struct unwind_module *module, uint64_t file_offset,
			   uint64_t *address);
const struct elf_image *unwind_module_image(const struct unwind_module *module);

/* Roughly how much memory the module holds. A trim frees nearly all of it until next needed. */
size_t unwind_module_memory(const struct unwind_module *module);
void unwind_module_trim(struct unwind_module *module);

/* The rule for `address`, as a pc of that kind. It is valid until the module makes another. */
const struct rule *unwind_module_rule(struct unwind_module *module,
				      const struct runtime *const *runtimes, uint64_t address,
				      enum pc_kind kind);
/* The table that holds the saves of the module's rules. */
const struct rule_table *unwind_module_rules(const struct unwind_module *module);

/* Whether the file holds the code of runtimes[index]. */
bool unwind_module_holds(struct unwind_module *module, const struct runtime *const *runtimes,
			 size_t index);
/* The runtime that finds the caller where a rule of this module is RULE_RUNTIME. */
const struct runtime *unwind_module_runtime(const struct unwind_module *module);
