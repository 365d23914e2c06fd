/* Chooses the source of each rule, and remembers the outcome. */
#include "unwind/rule.h"

#include "unwind/flow.h"
#include "unwind/machine.h"
#include "unwind/module.h"

static void read_window(const struct unwind_module *module, uint64_t address, enum pc_kind kind,
			struct code_window *code)
{
	*code = (struct code_window){ 0 };
	const Elf64_Phdr *segment = module_segment_at(module, address - (kind == PC_RETURN));
	if (!segment)
		return;
	uint64_t before = address - segment->p_vaddr;
	size_t missing = before < CODE_BEFORE ? CODE_BEFORE - before : 0;
	module_read(module, address - CODE_BEFORE + missing, code->bytes + missing,
		    sizeof(code->bytes) - missing);
}

static void rule_from_code(struct unwind_module *module, uint64_t address, enum pc_kind kind,
			   struct rule *rule)
{
	if (flow_is_in_entry_stub(module, address, kind))
		rule->kind = RULE_ROOT;
	else if (kind == PC_RETURN && rule->call == CALL_NONE)
		rule->kind = RULE_NONE;
	else if (module_runtime(module) != RUNTIME_V8 || flow_is_in_plt(module, address))
		flow_rule(module, address, kind, rule);
	else if (kind == PC_RETURN || !flow_rule_ahead(module, address, kind, rule))
		rule->kind = RULE_FRAME_POINTER; /* V8's builtins are generated code too */
}

/* glibc's entries on arm64 declare themselves roots only after their first instructions. */
static bool precedes_root(struct unwind_module *module, uint64_t address, uint64_t function)
{
	enum {
		LEAD_IN = 12
	};
	struct rule later = { 0 };
	return function == module->header.e_entry && address - function < LEAD_IN &&
	       cfi_rule(module, function + LEAD_IN, &later) && later.kind == RULE_ROOT &&
	       later.function == function;
}

static struct rule make_rule(struct unwind_module *module, uint64_t address, enum pc_kind kind)
{
	struct code_window code;
	read_window(module, address, kind, &code);
	/* An exec, a signal or a restart moves the pc of a thread that is still in a system call.
	 */
	if (kind == PC_SYSCALL && !machine_syscall_before(&code))
		kind = PC_EXACT;

	enum stub stub = machine_stub(&code, kind);
	struct rule rule = {
		.call = kind == PC_RETURN ? machine_call_before(&code) : CALL_NONE,
		.at_pc = kind == PC_EXACT,
		.root_in_child = stub == STUB_CLONE_RESULT,
	};
	if (stub == STUB_SIGNAL_RETURN || stub == STUB_COROUTINE_END) {
		rule.kind = stub == STUB_SIGNAL_RETURN ? RULE_SIGNAL : RULE_ROOT;
		rule.at_pc = kind != PC_SYSCALL;
		return rule;
	}
	bool described = go_rule(module, address, kind, &rule) ||
			 cfi_rule(module, address - !rule.at_pc, &rule);
	if (stub == STUB_CLONE_CHILD ||
	    (rule.from_cfi && precedes_root(module, address, rule.function)))
		rule.kind = RULE_ROOT;
	else if (!described)
		rule_from_code(module, address, kind, &rule);
	return rule;
}

const struct rule *rule_find(struct unwind_module *module, uint64_t address, enum pc_kind kind)
{
	struct rule_table *table = &module->table;
	uint64_t key = address << 2 | kind;
	const struct map_entry *entry = map_find(&table->by_address, key);
	if (entry)
		return &table->rules.items[entry->value];
	vec_push(&table->rules, make_rule(module, address, kind));
	map_slot(&table->by_address, key)->value = table->rules.count - 1;
	return vec_last(&table->rules);
}

size_t rule_table_memory(const struct rule_table *table)
{
	return table->by_address.capacity * sizeof(struct map_entry) +
	       table->rules.capacity * sizeof(struct rule) +
	       table->saves.capacity * sizeof(struct save) +
	       table->expressions.capacity * sizeof(struct expression) +
	       table->ops.capacity * sizeof(Dwarf_Op);
}

void rule_table_deinit(struct rule_table *table)
{
	map_deinit(&table->by_address);
	vec_deinit(&table->rules);
	vec_deinit(&table->saves);
	vec_deinit(&table->expressions);
	vec_deinit(&table->ops);
	*table = (struct rule_table){ 0 };
}
