#include "unwind/golang.h"

#include <string.h>

#include "base/alloc.h"
#include "unwind/flow.h"
#include "unwind/machine.h"
#include "unwind/module.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	TEXT_FIELD = 24, /* of the table's header */
	NAME_FIELD = 4,  /* of a function's record */
	SP_TABLE_FIELD = 16,
	FLAG_WRITES_SP = 2,
};

enum role {
	ROLE_PLAIN,
	ROLE_ROOT,
	ROLE_SCHEDULER, /* its callee starts the thread's own stack afresh and never returns */
	ROLE_SWITCH,    /* runs a closure on the thread's own stack */
	ROLE_INJECTED,  /* a signal handler made it look called */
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

static struct cursor from(struct cursor cursor, uint64_t offset)
{
	cursor_bytes(&cursor, offset);
	return cursor;
}

static uint64_t field(struct cursor cursor, uint64_t offset, size_t size)
{
	cursor = from(cursor, offset);
	return cursor_uint(&cursor, size);
}

static bool parse_header(struct go_table *table, struct cursor bytes)
{
	uint64_t magic = field(bytes, 0, 6);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || field(bytes, 7, 1) != 8)
		return false;
	table->quantum = (uint8_t)field(bytes, 6, 1);
	table->flags_offset = magic == MAGIC_1_18 ? 37 : 41;
	table->text = field(bytes, TEXT_FIELD, 8);
	table->names = from(bytes, field(bytes, 32, 8));
	table->values = from(bytes, field(bytes, 56, 8));
	table->functions = from(bytes, field(bytes, 64, 8));
	uint64_t count = field(bytes, 8, 8);
	table->function_count = count < cursor_left(&table->functions) / 8 ? count : 0;
	return table->function_count;
}

/* Where the header leaves it out, the runtime's own description of the program has it. */
static uint64_t text_from_module_data(struct unwind_module *module)
{
	return field(module_section(module, ".go.module", NULL), 176, 8);
}

static uint64_t relocated_value(struct unwind_module *module, uint64_t address)
{
	struct cursor relocations = module_section(module, ".rela.dyn", NULL);
	for (; cursor_left(&relocations); cursor_bytes(&relocations, sizeof(Elf64_Rela)))
		if (field(relocations, offsetof(Elf64_Rela, r_offset), 8) == address)
			return field(relocations, offsetof(Elf64_Rela, r_addend), 8);
	return 0;
}

static void open_table(struct unwind_module *module, struct go_table *table)
{
	/* An external linker merges the table into the last of these. */
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	GElf_Shdr header;
	if (!module_has_section(module, ".go.buildinfo", &header))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		uint64_t address = 0;
		struct cursor bytes = module_section(module, sections[i], &address);
		for (; cursor_left(&bytes); cursor_bytes(&bytes, 8), address += 8) {
			if (!parse_header(table, bytes))
				continue;
			if (!table->text)
				table->text = relocated_value(module, address + TEXT_FIELD);
			if (!table->text)
				table->text = text_from_module_data(module);
			if (!table->text)
				table->function_count = 0;
			return;
		}
	}
}

/* The record of the function that holds `offset`. A last row marks the end of the text. */
static bool find_function(const struct go_table *table, uint64_t offset, struct cursor *record)
{
	size_t low = 0, high = table->function_count + 1;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (field(table->functions, middle * 8, 4) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > table->function_count)
		return false;
	*record = from(table->functions, field(table->functions, (low - 1) * 8 + 4, 4));
	return true;
}

/* How far sp has moved since the function's entry, `offset` bytes into it. */
static bool frame_size(const struct go_table *table, struct cursor record, uint64_t offset,
		       int32_t *size)
{
	uint64_t start = field(record, SP_TABLE_FIELD, 4), end = 0;
	struct cursor runs = from(table->values, start);
	for (uint32_t value = UINT32_MAX; start && !runs.failed;) {
		uint32_t change = (uint32_t)cursor_varint(&runs);
		if (!change && end)
			break;
		value += change >> 1 ^ -(change & 1);
		end += cursor_varint(&runs) * table->quantum;
		*size = (int32_t)value;
		if (offset < end)
			return *size < INT32_MAX / 2;
	}
	return false;
}

static enum role role_of(const struct go_table *table, struct cursor record)
{
	struct cursor name = from(table->names, field(record, NAME_FIELD, 4));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		size_t size = strlen(roles[i].name) + 1;
		if (size <= cursor_left(&name) && !memcmp(name.at, roles[i].name, size))
			return roles[i].role;
	}
	bool is_entry =
		cursor_left(&name) > 5 && !memcmp(name.at, "_rt0_", 5) &&
		!memmem(name.at, strnlen((const char *)name.at, cursor_left(&name)), "_lib", 4);
	return is_entry ? ROLE_ROOT : ROLE_PLAIN;
}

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

bool go_rule(struct unwind_module *module, uint64_t address, enum pc_kind kind, struct rule *rule)
{
	struct go_table *table = &module->go;
	if (!table->opened)
		open_table(module, table);
	table->opened = true;

	uint64_t offset = address - (kind != PC_EXACT) - table->text;
	struct cursor record;
	int32_t size;
	if (!table->function_count || !find_function(table, offset, &record))
		return false;
	uint64_t start = field(record, 0, 4);
	/* C code that Go's own linker placed has a record, but no sizes. */
	if (!frame_size(table, record, offset - start, &size))
		return false;
	rule->function = table->text + start;

	enum role role = role_of(table, record);
	if (role == ROLE_ROOT || (role == ROLE_SCHEDULER && kind == PC_RETURN))
		rule->kind = RULE_ROOT;
	else if (size >= 0 && !(field(record, table->flags_offset, 1) & FLAG_WRITES_SP))
		describe_frame(&module->table, size, role == ROLE_INJECTED, rule);
	else if (kind == PC_RETURN && role == ROLE_SWITCH && !size)
		rule->kind = RULE_GO_SWITCH;
	else if (kind == PC_RETURN)
		describe_switch(&module->table, size, rule);
	else if (kind == PC_SYSCALL)
		flow_rule_ahead(module, address, kind, rule); /* clone and vfork */
	return true;
}
