/*
 * What the recorder may ask of a runtime that keeps its frames outside the thread's stack. Its
 * walker, which must also run in the kernel, is in bpf/runtimes/.
 */
#pragma once

#include "bpf/runtimes/interpreter.h"
#include "elf/image.h"
#include "runtimes/virtual_machine.h"

/* All zeroes says that a file holds no interpreter. */
struct interpreter_file {
	const struct interpreter_runtime *runtime;
	char version[32]; /* for people, as "CPython 3.11" */
	/* Its `kind` is INTERPRETER_NONE if the version is not one that we know. */
	struct interpreter description;
	/* The evaluator is the native function that runs interpreted frames. A virtual machine
	 * gives any function, with no size. */
	uint64_t evaluator, evaluator_size, evaluator_offset;
	uint64_t tables[4]; /* addresses and numbers of the runtime's own choice */
};

struct interpreter_runtime {
	enum interpreter_kind kind;
	const char *name;
	const char *library;   /* how the name of a shared library with it begins */
	const char *lock_mark; /* the frame for INTERPRETED_WAITS_FOR_LOCK */
	const char
		*owner_separator; /* between a class and its method, if the walker copies classes */
	/* Fills in all but `runtime` and `evaluator_offset`, if the file holds this interpreter. */
	bool (*examine)(struct elf_image *image, struct interpreter_file *found);
	/* Returns 0 if the position has no line. The code is untrusted. */
	uint32_t (*line_at)(const struct record_code *code, uint32_t position);
	/* A runtime that has this needs no walker, and none of `lock_mark` and `line_at`. */
	const struct virtual_machine *machine;
};
