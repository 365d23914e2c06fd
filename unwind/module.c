#include "unwind/module.h"

#include "base/alloc.h"
#include "unwind/cfi.h"
#include "unwind/code_flow.h"
#include "unwind/function_starts.h"
#include "unwind/stubs.h"

/* The tables that a runtime keeps in the file. A file has those of at most one. */
struct runtime_tables {
	const struct runtime *runtime; /* NULL if the file has none */
	void *tables;
	size_t size;
};

struct unwind_module {
	struct rule_table rules;
	struct elf_image *image;
	uint32_t runtimes_asked, runtimes_held; /* a bit for each, by its index in the list */

	bool sources_opened;
	struct runtime_tables own;
	struct cfi cfi;
	struct function_starts starts;
};

static struct unwind_module *create(struct elf_image *image)
{
	const GElf_Ehdr *header = image ? &image->header : NULL;
	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != MACHINE_ELF ||
	    (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    image->segments.count < header->e_phnum || !elf_image_segment(image, PT_LOAD)) {
		elf_image_destroy(image);
		return NULL;
	}
	struct unwind_module *module = xcalloc(1, sizeof(*module));
	module->image = image;
	return module;
}

struct unwind_module *unwind_module_borrow_fd(int fd)
{
	return create(elf_image_borrow_fd(fd));
}

struct unwind_module *unwind_module_from_memory(const void *image, size_t size)
{
	return size ? create(elf_image_from_memory(xmemdup(image, size), size)) : NULL;
}

void unwind_module_trim(struct unwind_module *module)
{
	rule_table_deinit(&module->rules);
	cfi_deinit(&module->cfi);
	function_starts_deinit(&module->starts);
	if (module->own.runtime)
		module->own.runtime->close_tables(module->own.tables);
	module->own = (struct runtime_tables){ 0 };
	module->sources_opened = false;
	elf_image_unload(module->image);
}

void unwind_module_destroy(struct unwind_module *module)
{
	if (!module)
		return;
	unwind_module_trim(module);
	elf_image_destroy(module->image);
	free(module);
}

size_t unwind_module_memory(const struct unwind_module *module)
{
	const struct elf_image *image = module->image;
	return sizeof(*module) + (image->memory ? image->size : 0) + image->loaded_size +
	       module->own.size + cfi_memory(&module->cfi) + rule_table_memory(&module->rules) +
	       module->starts.addresses.capacity * sizeof(uint64_t);
}

bool unwind_module_address(const struct unwind_module *module, uint64_t file_offset,
			   uint64_t *address)
{
	return elf_image_address_of_mapping(module->image, file_offset, address);
}

const struct elf_image *unwind_module_image(const struct unwind_module *module)
{
	return module->image;
}

const struct rule_table *unwind_module_rules(const struct unwind_module *module)
{
	return &module->rules;
}

const struct runtime *unwind_module_runtime(const struct unwind_module *module)
{
	return module->own.runtime;
}

bool unwind_module_holds(struct unwind_module *module, const struct runtime *const *runtimes,
			 size_t index)
{
	uint32_t bit = 1U << index;
	if (!(module->runtimes_asked & bit)) {
		elf_image_load(module->image);
		module->runtimes_asked |= bit;
		module->runtimes_held |= runtimes[index]->recognizes(module->image) ? bit : 0;
	}
	return module->runtimes_held & bit;
}

static void open_sources(struct unwind_module *module, const struct runtime *const *runtimes)
{
	struct runtime_tables *own = &module->own;
	elf_image_load(module->image);
	for (size_t i = 0; runtimes[i] && !own->tables; i++) {
		if (runtimes[i]->open_tables && unwind_module_holds(module, runtimes, i))
			own->tables = runtimes[i]->open_tables(module->image, &own->size);
		if (own->tables)
			own->runtime = runtimes[i];
	}
	module->sources_opened = true;
}

static void read_window(const struct rule_query *query, struct code_window *code)
{
	*code = (struct code_window){ 0 };
	const GElf_Phdr *segment =
		elf_image_segment_at(query->image, query->address - (query->kind == PC_RETURN));
	if (!segment)
		return;
	uint64_t before = query->address - segment->p_vaddr;
	size_t missing = before < CODE_BEFORE ? CODE_BEFORE - before : 0;
	elf_image_read_at(query->image, query->address - CODE_BEFORE + missing,
			  code->bytes + missing, sizeof(code->bytes) - missing);
}

static void rule_without_tables(struct unwind_module *module, const struct runtime *const *runtimes,
				const struct rule_query *query, struct rule *rule)
{
	if (code_flow_is_in_entry_stub(query)) {
		rule->kind = RULE_ROOT;
		return;
	}
	for (size_t i = 0; runtimes[i]; i++)
		if (runtimes[i]->rule_without_tables && unwind_module_holds(module, runtimes, i) &&
		    runtimes[i]->rule_without_tables(query, rule))
			return;
	if (query->kind != PC_RETURN || rule->call != CALL_NONE)
		code_flow_rule(query, &module->starts, rule);
}

/* On arm64, CFI marks glibc's entry points as roots only after their first instructions. */
static bool precedes_root(struct unwind_module *module, uint64_t address, uint64_t function)
{
	enum {
		LEAD_IN = 12
	};
	struct rule_query query = { module->image, &module->rules, function + LEAD_IN, PC_EXACT };
	struct rule later = { 0 };
	return function == module->image->header.e_entry && address - function < LEAD_IN &&
	       cfi_rule(&module->cfi, &query, &later) && later.kind == RULE_ROOT &&
	       later.function == function;
}

/* The sources are, best first: known stubs, a runtime's tables, CFI, and the code itself. */
static struct rule make_rule(struct unwind_module *module, const struct runtime *const *runtimes,
			     struct rule_query query)
{
	struct code_window code;
	read_window(&query, &code);
	/* An exec, a signal or a restart may move the pc of a thread that is in a system call. */
	if (query.kind == PC_SYSCALL && !machine_syscall_before(&code))
		query.kind = PC_EXACT;

	enum stub stub = machine_stub(&code, query.kind);
	struct rule rule = {
		.call = query.kind == PC_RETURN ? machine_call_before(&code) : CALL_NONE,
		.at_pc = query.kind == PC_EXACT,
		.root_in_child = stub == STUB_CLONE_RESULT,
	};
	if (stub == STUB_SIGNAL_RETURN || stub == STUB_COROUTINE_END) {
		rule.kind = stub == STUB_SIGNAL_RETURN ? RULE_SIGNAL : RULE_ROOT;
		rule.at_pc = query.kind != PC_SYSCALL;
		return rule;
	}
	const struct runtime_tables *own = &module->own;
	bool described =
		(own->runtime && own->runtime->rule_from_tables(own->tables, &query, &rule)) ||
		cfi_rule(&module->cfi, &query, &rule);
	if (stub == STUB_CLONE_CHILD ||
	    (rule.from_cfi && precedes_root(module, query.address, rule.function)))
		rule.kind = RULE_ROOT;
	else if (!described)
		rule_without_tables(module, runtimes, &query, &rule);
	return rule;
}

/* This is rare, and inlining it would make every lookup of a known rule set up a large frame. */
__attribute__((noinline)) static const struct rule *add_rule(struct unwind_module *module,
							     const struct runtime *const *runtimes,
							     uint64_t address, enum pc_kind kind,
							     uint64_t key)
{
	struct rule_table *table = &module->rules;
	if (!module->sources_opened)
		open_sources(module, runtimes);
	struct rule_query query = { module->image, table, address, kind };
	vec_push(&table->rules, make_rule(module, runtimes, query));
	map_slot(&table->by_address, key)->value = table->rules.count - 1;
	return vec_last(&table->rules);
}

const struct rule *unwind_module_rule(struct unwind_module *module,
				      const struct runtime *const *runtimes, uint64_t address,
				      enum pc_kind kind)
{
	uint64_t key = address << 2 | kind;
	const struct map_entry *entry = map_find(&module->rules.by_address, key);
	return entry ? &module->rules.rules.items[entry->value]
		     : add_rule(module, runtimes, address, kind, key);
}
