#include "runtimes/go/go.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "elf/go_table.h"
#include "runtimes/go/system_stack.h"
#include "unwind/code_flow.h"

/* What is unusual about a function of the runtime. */
enum role {
	ROLE_PLAIN,
	ROLE_ROOT,      /* a goroutine or a thread starts here */
	ROLE_SCHEDULER, /* its callee starts the thread's own stack afresh and never returns */
	ROLE_SWITCH,    /* runs a closure on the thread's own stack */
	ROLE_INJECTED,  /* a signal handler makes it seem that the interrupted code called it */
};

static const struct {
	const char *name;
	enum role role;
} roles[] = {
	{ "runtime.goexit", ROLE_ROOT },           { "runtime.mstart", ROLE_ROOT },
	{ "runtime.rt0_go", ROLE_ROOT },           { "runtime.mcall", ROLE_SCHEDULER },
	{ "runtime.morestack", ROLE_SCHEDULER },   { "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.asyncPreempt", ROLE_INJECTED }, { "runtime.systemstack", ROLE_SWITCH },
};

static enum role role_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strcmp(name, roles[i].name) == 0)
			return roles[i].role;
	/* The entry of a program has no caller, but that of a library is called by the loader. */
	return text_starts_with(name, "_rt0_") && !strstr(name, "_lib") ? ROLE_ROOT : ROLE_PLAIN;
}

/*
 * Every Go frame has one layout. On x86-64 the return address lies above its `size` bytes, and the
 * caller's frame pointer is their top word. On arm64 the return address is at sp, and the caller's
 * frame pointer just below it.
 */
static void describe_frame(struct rule_table *table, int32_t size, bool injected, struct rule *rule)
{
	struct save pc = { REGISTER_PC, SAVE_AT, REGISTER_CFA, -8 };
	struct save fp = { UNWIND_FP, SAVE_AT, REGISTER_CFA, -16 };
	rule->kind = RULE_STEP;
	rule->interrupts = injected;
	rule->cfa = (struct save){ 0, SAVE_VALUE, UNWIND_SP, size + 8 };
	if (MACHINE_HAS_LINK_REGISTER) {
		rule->cfa.offset = size;
		pc = size ? (struct save){ REGISTER_PC, SAVE_AT, UNWIND_SP, 0 }
			  : (struct save){ REGISTER_PC, SAVE_VALUE, MACHINE_RETURN_COLUMN, 0 };
		fp = (struct save){ UNWIND_FP, SAVE_AT, UNWIND_SP, -8 };
	}
	if (MACHINE_HAS_LINK_REGISTER && injected) {
		/* The handler pushed the interrupted link register. */
		rule_add_save(table, rule,
			      (struct save){ MACHINE_RETURN_COLUMN, SAVE_AT, REGISTER_CFA, 0 });
		rule_add_save(table, rule,
			      (struct save){ UNWIND_SP, SAVE_VALUE, REGISTER_CFA, 16 });
	}
	rule_add_save(table, rule, pc);
	if (size)
		rule_add_save(table, rule, fp);
}

/* A function that switches stacks is found again through its frame pointer, if it has a frame. */
static void describe_switch(struct rule_table *table, int32_t size, struct rule *rule)
{
	if (size <= 0)
		return;
	describe_frame(table, size, false, rule);
	rule->cfa = (struct save){ 0, SAVE_VALUE, UNWIND_FP, 16 };
	if (MACHINE_HAS_LINK_REGISTER) {
		struct save *saves = &table->saves.items[rule->first_save];
		rule->cfa.offset = size + 8;
		saves[0] = (struct save){ REGISTER_PC, SAVE_AT, UNWIND_FP, 8 };
		saves[1] = (struct save){ UNWIND_FP, SAVE_AT, UNWIND_FP, 0 };
	}
}

static bool rule_from_table(const void *table, const struct rule_query *query, struct rule *rule)
{
	uint64_t address = rule_query_instruction(query);
	struct go_function function;
	int32_t size;
	if (!go_table_find(table, address, &function) ||
	    !go_table_frame_size(table, &function, address, &size))
		return false;
	rule->function = function.start;

	enum role role = role_of(function.name);
	bool returning = query->kind == PC_RETURN;
	if (role == ROLE_ROOT || (role == ROLE_SCHEDULER && returning))
		rule->kind = RULE_ROOT;
	else if (size >= 0 && !function.switches_stack)
		describe_frame(query->table, size, role == ROLE_INJECTED, rule);
	else if (returning && role == ROLE_SWITCH && !size)
		rule->kind = RULE_RUNTIME;
	else if (returning)
		describe_switch(query->table, size, rule);
	else if (query->kind == PC_SYSCALL)
		code_flow_rule_ahead(query, rule); /* the parent's side of clone and vfork */
	return true;
}

static bool recognizes(struct elf_image *image)
{
	return go_is_in_image(image);
}

static void *open_table(struct elf_image *image, size_t *size)
{
	struct go_table *table = go_table_create(image);
	if (table)
		*size = table->size;
	return table;
}

static void close_table(void *table)
{
	go_table_destroy(table);
}

const struct runtime go_runtime = {
	.recognizes = recognizes,
	.open_tables = open_table,
	.close_tables = close_table,
	.rule_from_tables = rule_from_table,
	.step_by_own_rule = go_step_off_system_stack,
};
