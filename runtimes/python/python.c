#include "runtimes/python/python.h"

#include "runtimes/python/line_table.h"
#include "runtimes/python/versions.h"
#include "unwind/walk.h"

/* The interpreter exports this symbol, and extension modules have no use for it. */
static bool recognizes(struct elf_image *image)
{
	return elf_image_mentions_symbol(image, "_PyEval_EvalFrameDefault");
}

/*
 * `python -X perf` gives each Python function a generated trampoline that calls the interpreter. On
 * x86-64 it moves sp by just one word, so the return address into the interpreter comes next. On
 * arm64 it keeps a frame pointer, and needs nothing from us.
 */
static bool step_out_of_trampoline(struct walk *walk)
{
	uint64_t pc;
	if (MACHINE_HAS_LINK_REGISTER || !walk_read(walk, walk->sp + MACHINE_WORD, &pc))
		return false;
	const struct unwind_frame *callee = walk_frame(walk) - 1;
	struct unwind_place place;
	const struct rule *rule = walk_rule_at_return(walk, pc, &place);
	if (!rule || place.module != callee->place.module || rule->call == CALL_NONE)
		return false;
	walk->skipped_record = walk->sp; /* in some releases that word is the frame pointer */
	walk->pc = pc;
	walk->sp += MACHINE_FRAME_RECORD_SIZE;
	return true;
}

static const struct interpreter_runtime interpreter = {
	.kind = INTERPRETER_PYTHON,
	.name = "python",
	.library = "libpython",
	.lock_mark = "[waiting for the GIL]",
	.examine = python_examine,
	.line_at = python_line_at,
};

const struct runtime python_runtime = {
	.interpreter = &interpreter,
	.recognizes = recognizes,
	.step_out_of_trampoline = step_out_of_trampoline,
};
