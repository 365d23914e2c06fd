/* How to get from a frame to its caller, whichever source told: CFI, Go's tables or the code. */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/vec.h"
#include "unwind/unwind.h"

/* What a pc stands for, and so which instruction's rule holds. */
enum pc_kind {
	PC_EXACT,   /* about to run */
	PC_SYSCALL, /* said to follow a system call that is under way */
	PC_RETURN,  /* a return address */
};

enum rule_kind {
	RULE_NONE,
	RULE_STEP,          /* a CFA and saves */
	RULE_ROOT,          /* there is no caller */
	RULE_SIGNAL,        /* the kernel's signal frame is at sp */
	RULE_FRAME_POINTER, /* code of a runtime that keeps one */
	RULE_GO_SWITCH,     /* Go's systemstack where it has no frame of its own */
};

/* The instruction before a return address. */
enum call_kind {
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT,
};

enum save_kind {
	SAVE_UNKNOWN,
	SAVE_AT,               /* in memory at base + offset */
	SAVE_VALUE,            /* base + offset itself */
	SAVE_AT_EXPRESSION,    /* `offset` is an index in the expressions */
	SAVE_VALUE_EXPRESSION, /* likewise */
};

/* Numbers past the real registers. */
enum {
	REGISTER_PC = UNWIND_REGISTERS,
	REGISTER_CFA,
};

/* Where one of the caller's registers is. */
struct save {
	uint8_t target, kind, base;
	int32_t offset;
};

struct rule {
	uint64_t function;
	struct save cfa;
	uint32_t first_save; /* callee-saved registers without a save are unchanged */
	uint8_t save_count;
	uint8_t kind;
	uint8_t call;
	bool at_pc : 1;         /* the frame is at pc itself, not in the instruction before */
	bool interrupts : 1;    /* the caller made no call: its pc is exact */
	bool root_in_child : 1; /* just after clone, where the new thread has no caller */
	bool from_cfi : 1;
};

struct expression {
	uint32_t first_op, op_count;
};

struct rule_table {
	struct map by_address; /* to an index in `rules` */
	VEC(struct rule) rules;
	VEC(struct save) saves;
	VEC(struct expression) expressions;
	VEC(Dwarf_Op) ops;
};

/* Only the newest rule of a table can take saves. */
static inline void rule_add_save(struct rule_table *table, struct rule *rule, struct save save)
{
	if (!rule->save_count++)
		rule->first_save = (uint32_t)table->saves.count;
	vec_push(&table->saves, save);
}

/* The rule for `address`, as a pc of that kind. Valid until the module's next new rule. */
const struct rule *rule_find(struct unwind_module *module, uint64_t address, enum pc_kind kind);

size_t rule_table_memory(const struct rule_table *table);
void rule_table_deinit(struct rule_table *table);
