/* What HotSpot's code cache holds at a pc: the size of its frame, and the methods inlined there. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/trust.h"

#define NO_BYTECODE UINT32_MAX

struct java_scope {
	uint64_t method;
	uint32_t index; /* in its bytecode, or NO_BYTECODE */
};

struct code_place {
	struct trust trust;
	uint64_t code;        /* where the instructions of its method or stub begin */
	uint64_t frame_size;  /* with the return address; 0 if it is not stated */
	uint64_t frame_built; /* the address from which the frame is whole, or 0 */
	uint32_t
		original_pc; /* where in the frame a deoptimization keeps the true return address */
	bool is_compiled;    /* from bytecode: it is neither a stub nor a native method's wrapper */
	bool is_call;        /* The compiler has described this very pc, as it does each call's. */
	uint32_t scope_count;
	struct java_scope scopes[]; /* innermost first */
};

bool code_cache_is_interpreter(struct jvm *jvm, uint64_t pc);
bool code_cache_is_call_stub_return(struct jvm *jvm, uint64_t pc);

/* Returns NULL if no code is there. The result is valid until that pc is next asked for. */
const struct code_place *code_cache_place(struct jvm *jvm, uint64_t pc, uint64_t now_ns);
void code_cache_forget(struct jvm *jvm);
