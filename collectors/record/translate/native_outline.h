/* What is kept of a native stack that passes through an interpreter, to put its frames in later. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum native_role {
	NATIVE_FOREIGN,     /* It is not the interpreter's, and always stays. */
	NATIVE_INTERPRETER, /* It stays if it is what the innermost interpreted frame has called. */
	NATIVE_EVALUATOR,   /* It runs one group of interpreted frames, which take its place. */
	NATIVE_HIDDEN,      /* It is the interpreter's, and has no name or only repeats one. */
};

struct native_frame {
	uint32_t id;
	enum native_role role;
};

struct native_outline {
	size_t count;
	struct native_frame frames[]; /* leaf first */
};
