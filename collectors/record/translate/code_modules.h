/*
 * The translator's side of each code file: its unwind tables, its record in the capture, and the
 * names that only the recorder can see, which are those of the vdso and of generated code.
 *
 * A module is made at the first frame in a file, and lasts until the file has long been unused. It
 * only borrows the file's descriptor, and reads it only while the file is mapped.
 */
#pragma once

#include "collectors/record/handoff/address_space.h"
#include "collectors/record/translate/catalog.h"
#include "collectors/record/translate/machines.h"
#include "unwind/unwind.h"

struct code_modules;

struct code_modules *code_modules_create(struct catalog *catalog);
/* Saves the last names of generated code before it frees the modules. */
void code_modules_destroy(struct code_modules *modules);

/* Says what is mapped at `pc`, as struct unwind_input wants it. */
bool code_modules_locate(struct code_modules *modules, const struct address_space *space,
			 uint64_t pc, struct unwind_place *place);
/* Returns the id in the capture of a frame that the unwinder has found. */
uint32_t code_modules_frame(struct code_modules *modules, const struct unwind_frame *frame,
			    uint64_t time_ns);
/* Returns the virtual machine of the process that has this space, or NULL. */
struct machine *code_modules_machine(struct code_modules *modules,
				     const struct address_space *space);
/* Says what becomes of that frame in a runtime stack. */
enum native_role code_modules_role(const struct unwind_frame *frame);

/* Call this when a process has exited, so that its perf map and jitdump can be closed at once. */
void code_modules_on_exit(struct code_modules *modules);
/* Call this a few times a second. */
void code_modules_tick(struct code_modules *modules, uint64_t now_ns);

/* Defines every file again, in a catalog that has been renewed. */
void code_modules_renew(struct code_modules *modules);
