/* The virtual machine in one process, such as a JVM, as the translator uses it. */
#pragma once

#include "collectors/record/handoff/code_file.h"
#include "collectors/record/translate/catalog.h"
#include "collectors/record/translate/native_outline.h"
#include "unwind/unwind.h"

struct machine {
	const struct interpreter_runtime *runtime;
	const struct virtual_machine *operations;
	void *state; /* NULL if there is no machine, or none that we can read */
	int memory_fd;
	bool has_tried;
};

/* `jit` stands for the process's generated code. Returns NULL if it has no machine, as yet. */
struct machine *machine_attach(struct machine *machine, const struct code_file *jit);
void machine_deinit(struct machine *machine);

/*
 * Returns the id of the runtime stack for a native one, or 0 if that has no frame of the machine's.
 * Lowers `*valid_until_ns` to when its names must be read again.
 */
uint32_t machine_stack(struct machine *machine, struct catalog *catalog,
		       const struct unwind_result *native, const struct native_outline *outline,
		       uint64_t now_ns, uint64_t *valid_until_ns);
