/* The names and lines of Java methods. */
#pragma once

#include "base/vec.h"
#include "runtimes/hotspot/jvm.h"
#include "runtimes/trust.h"

struct line_start {
	uint32_t index, line;
};

struct java_method {
	struct trust trust;
	char *name; /* as "java.lang.Thread.run" */
	char *file; /* as "java/lang/Thread.java", or empty */
	uint64_t bytecode;
	uint32_t bytecode_size;
	VEC(struct line_start) lines;
};

/* Returns NULL if no method is at that address. It is valid until that is next asked for. */
const struct java_method *java_method_at(struct jvm *jvm, uint64_t address, uint64_t now_ns);
/* The line of an index in its bytecode, or 0. */
uint32_t java_method_line(const struct java_method *method, uint64_t index);
void java_methods_forget(struct jvm *jvm);
