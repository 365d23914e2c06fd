/*
 * What the unwinder may ask of a language runtime whose code does not follow the usual rules. The
 * runtimes themselves, and the table of them, are in runtimes/. Each leaves NULL the operations
 * that it has no use for.
 *
 * Files and stacks are untrusted. An operation that takes a walk must read through it (see
 * unwind/walk.h), so that the result lists every word that decided it.
 */
#pragma once

#include "unwind/rule.h"

struct interpreter_runtime;
struct walk;

enum {
	RUNTIME_MAX_COUNT = 32,
};

struct runtime {
	/* NULL unless it keeps frames outside the stack. The unwinder has no use for this. */
	const struct interpreter_runtime *interpreter;

	/*
	 * Whether the file holds this runtime's code. It is asked once for a file, and only when
	 * one of the operations that depend on it is about to be used: all but the last.
	 */
	bool (*recognizes)(struct elf_image *image);

	/*
	 * These four are for a runtime that has its own tables of frames, which are then preferred
	 * to CFI. open_tables returns NULL if the file has none, and otherwise says how much memory
	 * they take. rule_from_tables returns false for code that they do not cover. If it makes a
	 * RULE_RUNTIME, then step_by_own_rule is called to move the walk to the caller.
	 */
	void *(*open_tables)(struct elf_image *image, size_t *size);
	void (*close_tables)(void *tables);
	bool (*rule_from_tables)(const void *tables, const struct rule_query *query,
				 struct rule *rule);
	bool (*step_by_own_rule)(struct walk *walk);

	/*
	 * Makes the rule for code in the file that no table covers. If it returns false, the
	 * unwinder follows the code's instructions as it would in any other file.
	 */
	bool (*rule_without_tables)(const struct rule_query *query, struct rule *rule);

	/*
	 * The walk is in generated code that has called this runtime's file. If that code is a
	 * trampoline whose frame is known, this moves the walk to its caller and returns true.
	 */
	bool (*step_out_of_trampoline)(struct walk *walk);

	/*
	 * Whether there are signs that `fp` belongs to an older frame than the walk's, so that
	 * following it would skip frames. Nothing tells which runtime generated a piece of code, so
	 * every runtime is asked this for every step by the frame pointer.
	 */
	bool (*frame_pointer_is_stale)(struct walk *walk, uint64_t fp);
};
