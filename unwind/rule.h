/*
 * A rule says how to get from a frame to its caller. It has one form whatever its source: CFI, a
 * runtime's tables, or the code itself.
 *
 * As in DWARF, the CFA (canonical frame address) is the value that sp had just before the call. In
 * an x86-64 function that has pushed rbx and nothing else, the CFA is sp + 16, and there are two
 * saves: the caller's pc is at CFA - 8, and its rbx at CFA - 16.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/vec.h"
#include "elf/image.h"
#include "unwind/machine.h"

/* What a pc stands for, and so which instruction's rule holds. */
enum pc_kind {
	PC_EXACT,   /* about to run */
	PC_SYSCALL, /* said to follow a system call that is under way */
	PC_RETURN,  /* a return address */
};

enum rule_kind {
	RULE_NONE,          /* the caller cannot be found */
	RULE_STEP,          /* the CFA and the saves give the caller */
	RULE_ROOT,          /* there is no caller */
	RULE_SIGNAL,        /* the kernel's signal frame is at sp */
	RULE_FRAME_POINTER, /* only the frame pointer leads to the caller */
	RULE_RUNTIME,       /* the runtime whose tables gave this rule finds the caller */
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
	uint64_t function; /* the address of its start, or 0 */
	struct save cfa;
	uint32_t first_save; /* in the table; a callee-saved register without one is unchanged */
	uint8_t save_count;
	uint8_t kind;           /* enum rule_kind */
	uint8_t call;           /* enum call_kind */
	bool at_pc : 1;         /* the frame is at pc itself, not in the instruction before */
	bool interrupts : 1;    /* the caller made no call: its pc is exact */
	bool root_in_child : 1; /* just after clone, where the new thread has no caller */
	bool from_cfi : 1;
};

struct expression {
	uint32_t first_op, op_count;
};

/* The rules that have been made for one file, and the parts of them that vary in number. */
struct rule_table {
	struct map by_address; /* to an index in `rules` */
	VEC(struct rule) rules;
	VEC(struct save) saves;
	VEC(struct expression) expressions;
	VEC(Dwarf_Op) ops;
};

/* Asks a source of rules for the one at `address` in `image`. Its saves go into `table`. */
struct rule_query {
	struct elf_image *image;
	struct rule_table *table;
	uint64_t address;
	enum pc_kind kind;
};

/* An address inside the instruction that the frame is running, or whose callee is running. */
static inline uint64_t rule_query_instruction(const struct rule_query *query)
{
	return query->address - (query->kind != PC_EXACT);
}

/* Only the newest rule of a table can take saves. */
static inline void rule_add_save(struct rule_table *table, struct rule *rule, struct save save)
{
	if (!rule->save_count++)
		rule->first_save = (uint32_t)table->saves.count;
	vec_push(&table->saves, save);
}

size_t rule_table_memory(const struct rule_table *table);
void rule_table_deinit(struct rule_table *table);
