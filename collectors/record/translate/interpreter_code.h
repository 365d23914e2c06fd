/* Tells what part each native function in an interpreter's file has in a runtime stack. */
#pragma once

#include "base/map.h"
#include "collectors/record/translate/native_outline.h"
#include "runtimes/interpreter.h"
#include "unwind/unwind.h"

/* All zeroes is one that has not been asked yet. */
struct interpreter_code {
	bool is_read, is_stripped;
	struct map exported; /* by the address of a function */
	struct map roles;    /* each plus 1, by the address of a frame */
};

void interpreter_code_deinit(struct interpreter_code *code);
enum native_role interpreter_code_role(struct interpreter_code *code,
				       const struct interpreter_file *file,
				       const struct unwind_frame *frame);
