/*
 * The code is run on symbolic values: every register starts as "itself", and each instruction that
 * moves sp, or saves or restores a register, changes that. Suppose a frame stands before
 *
 *	add $32, %rsp		sp  = old sp + 32
 *	pop %rbx		rbx = the word at old sp + 32; sp = old sp + 40
 *	ret			pc  = the word at old sp + 40
 *
 * Then its CFA is sp + 48, and the two words are its saves. Both sides of every branch are
 *followed, each as a path, until one reaches a return. Compilers keep the stack the same on all
 *paths to an instruction, so any path will do and no instruction is visited twice.
 *
 * The trap is a call that never returns, since what follows it belongs to another function. Several
 * of the checks below are there to notice that.
 */
#include "unwind/code_flow.h"

#include "base/alloc.h"
#include "unwind/instruction.h"

enum {
	MAX_INSTRUCTIONS = 8192,
	MAX_ENTRY_INSTRUCTIONS = 40,
	MAX_PATHS = 1024,
	MAX_STORES = 24,
	MAX_OFFSET = 1 << 30,
	MAX_CHECKED_SIZE = 2 << 20,
	LINK_REGISTER = MACHINE_HAS_LINK_REGISTER ? MACHINE_RETURN_COLUMN : 0,
	RETURN_SIZE = MACHINE_HAS_LINK_REGISTER ? 0 : MACHINE_WORD, /* what a call pushes */
};

/*
 * A value is a struct save in terms of the registers where the search began: their sum with a
 * constant, the word at such an address, or unknown.
 */
struct store {
	struct save address, value;
};

/* One way through the code, and what it has done so far. */
struct path {
	uint64_t address;
	struct save registers[UNWIND_REGISTERS];
	struct store stores[MAX_STORES];
	size_t store_count;
	struct save highest_call; /* the highest sp at which the path has made a call */
	bool in_epilogue;         /* it has just restored a callee-saved register */
};

struct code_reader {
	const struct elf_image *image;
	uint64_t address;
	size_t size;
	uint8_t bytes[512];
};

struct search {
	struct code_reader reader;
	struct map seen;
	/* What follows a call may not belong to it, so those paths wait for all others. */
	VEC(struct path) sure, after_call;
	size_t next_after_call;
};

static bool decode_at(struct code_reader *reader, uint64_t address, struct instruction *out)
{
	uint64_t offset = address - reader->address;
	if (offset >= reader->size || reader->size - offset < MAX_INSTRUCTION_SIZE) {
		reader->address = address;
		reader->size = elf_image_read_at(reader->image, address, reader->bytes,
						 sizeof(reader->bytes));
		offset = 0;
	}
	return machine_decode(reader->bytes + offset, reader->size - offset, address, out);
}

static struct save plus(struct save value, int32_t offset)
{
	int64_t sum = (int64_t)value.offset + offset;
	if (offset && (value.kind != SAVE_VALUE || sum > MAX_OFFSET || sum < -MAX_OFFSET))
		return (struct save){ .kind = SAVE_UNKNOWN };
	value.offset = (int32_t)sum;
	return value;
}

static bool same_base(struct save a, struct save b)
{
	return a.kind == SAVE_VALUE && b.kind == SAVE_VALUE && a.base == b.base;
}

static bool is_original(struct save value, unsigned number)
{
	return value.kind == SAVE_VALUE && value.base == number && !value.offset;
}

static struct store *find_store(struct path *path, struct save address)
{
	for (struct store *store = path->stores; store < path->stores + path->store_count; store++)
		if (same_base(store->address, address) && store->address.offset == address.offset)
			return store;
	return NULL;
}

static struct save load(struct path *path, struct save address)
{
	const struct store *store = find_store(path, address);
	if (store)
		return store->value;
	address.kind = address.kind == SAVE_VALUE ? SAVE_AT : SAVE_UNKNOWN;
	return address;
}

static void store_value(struct path *path, struct save address, struct save value)
{
	struct store *store = find_store(path, address);
	if (!store && address.kind == SAVE_VALUE && path->store_count < MAX_STORES)
		store = &path->stores[path->store_count++];
	if (store)
		*store = (struct store){ address, value };
}

static void apply(struct path *path, const struct effect *effect)
{
	struct save unknown = { .kind = SAVE_UNKNOWN }, *registers = path->registers;
	struct save sum = plus(registers[effect->base], effect->offset);
	if (effect->kind == EFFECT_SET)
		registers[effect->subject] = sum;
	else if (effect->kind == EFFECT_LOAD)
		registers[effect->subject] = load(path, sum);
	else if (effect->kind == EFFECT_CLOBBER)
		registers[effect->subject] = unknown;
	else if (effect->base == UNWIND_SP || same_base(sum, registers[UNWIND_SP]))
		store_value(path, sum,
			    effect->subject == NO_REGISTER ? unknown : registers[effect->subject]);
}

static void pass_call(struct path *path)
{
	struct save sp = path->registers[UNWIND_SP];
	path->in_epilogue = false;
	if (same_base(sp, path->highest_call) ? sp.offset > path->highest_call.offset
					      : sp.kind == SAVE_VALUE)
		path->highest_call = sp;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if (number != UNWIND_SP && !(MACHINE_CALLEE_SAVED >> number & 1))
			path->registers[number].kind = SAVE_UNKNOWN;
}

static void search_init(struct search *search, const struct elf_image *image, uint64_t address,
			bool after_call)
{
	struct path path = { .address = address };
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		path.registers[number] =
			(struct save){ .kind = SAVE_VALUE, .base = (uint8_t)number };
	if (after_call)
		pass_call(&path);
	search->reader.image = image;
	vec_push(&search->sure, path);
}

static void search_deinit(struct search *search)
{
	map_deinit(&search->seen);
	vec_deinit(&search->sure);
	vec_deinit(&search->after_call);
}

/* Takes a path that stands at an instruction which no other has reached. */
static bool search_next(struct search *search, struct path *path)
{
	while (search->seen.count < MAX_INSTRUCTIONS) {
		if (search->sure.count)
			*path = search->sure.items[--search->sure.count];
		else if (search->next_after_call < search->after_call.count)
			*path = search->after_call.items[search->next_after_call++];
		else
			break;
		if (!map_slot(&search->seen, path->address)->value++)
			return true;
	}
	return false;
}

/* Only a prologue saves the link register, and none comes after a call of its own function. */
static bool starts_other_function(const struct path *path, const struct effect *effect)
{
	return MACHINE_HAS_LINK_REGISTER && effect->kind == EFFECT_STORE &&
	       effect->subject == LINK_REGISTER &&
	       path->registers[LINK_REGISTER].kind == SAVE_UNKNOWN;
}

static bool pops_saved_register(const struct instruction *instruction)
{
	const struct effect *first = instruction->effects;
	if (instruction->effect_count < 2)
		return false;
	const struct effect *last = &first[instruction->effect_count - 1];
	return first->kind == EFFECT_LOAD && MACHINE_CALLEE_SAVED >> first->subject & 1 &&
	       last->kind == EFFECT_SET && last->subject == UNWIND_SP;
}

/* Runs the path's instruction and queues whatever can follow it. */
static enum flow search_advance(struct search *search, struct path *path)
{
	struct instruction instruction;
	if (!decode_at(&search->reader, path->address, &instruction) ||
	    search->sure.count + search->after_call.count > MAX_PATHS)
		return FLOW_STOP;
	for (size_t i = 0; i < instruction.effect_count; i++) {
		if (starts_other_function(path, &instruction.effects[i]))
			return FLOW_STOP;
		apply(path, &instruction.effects[i]);
	}
	path->address += instruction.size;
	path->in_epilogue |= pops_saved_register(&instruction);
	if (instruction.flow == FLOW_CALL) {
		pass_call(path);
		vec_push(&search->after_call, *path);
	}
	if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH) {
		vec_push(&search->sure, *path);
		vec_last(&search->sure)->address = instruction.target;
	}
	if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH)
		vec_push(&search->sure, *path);
	return instruction.flow;
}

static void add_save(struct rule_table *table, struct rule *rule, unsigned number, struct save save)
{
	save.target = (uint8_t)number;
	if (!is_original(save, number))
		rule_add_save(table, rule, save);
}

static bool rule_from_return(struct rule_table *table, struct path *path, struct rule *rule)
{
	struct save sp = path->registers[UNWIND_SP];
	struct save pc =
		MACHINE_HAS_LINK_REGISTER ? path->registers[LINK_REGISTER] : load(path, sp);
	struct save cfa = plus(sp, RETURN_SIZE);
	if (cfa.kind != SAVE_VALUE || pc.kind == SAVE_UNKNOWN ||
	    (cfa.base == UNWIND_SP && cfa.offset < 0))
		return false;
	/*
	 * Past a call that never returns lies another function, whose return finds sp where that
	 * call left it. A true caller has a frame to take down first.
	 */
	if (same_base(sp, path->highest_call) && (sp.offset <= path->highest_call.offset ||
						  (cfa.offset - path->highest_call.offset) % 16))
		return false;
	rule->kind = RULE_STEP;
	rule->cfa = cfa;
	add_save(table, rule, REGISTER_PC, pc);
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if (MACHINE_CALLEE_SAVED >> number & 1)
			add_save(table, rule, number, path->registers[number]);
	return true;
}

bool code_flow_rule_ahead(const struct rule_query *query, struct rule *rule)
{
	CLEANUP(search_deinit) struct search search = { 0 };
	search_init(&search, query->image, query->address, query->kind == PC_RETURN);
	for (struct path path; search_next(&search, &path);) {
		enum flow flow = search_advance(&search, &path);
		if ((flow == FLOW_RETURN || flow == FLOW_LEAVE ||
		     (flow == FLOW_COMPUTED && path.in_epilogue)) &&
		    rule_from_return(query->table, &path, rule))
			return true;
	}
	return false;
}

/* Where the value that a register had at the entry is now. */
static struct save find_original(const struct path *path, unsigned number)
{
	struct save sp = path->registers[UNWIND_SP];
	for (size_t i = 0; i < path->store_count; i++) {
		struct save address = path->stores[i].address;
		bool popped = same_base(address, sp) && address.offset < sp.offset;
		if (is_original(path->stores[i].value, number) && address.base == UNWIND_SP &&
		    !(popped && is_original(path->registers[number], number)))
			return (struct save){ 0, SAVE_AT, REGISTER_CFA,
					      address.offset - RETURN_SIZE };
	}
	bool kept = is_original(path->registers[number], number);
	return (struct save){ .kind = kept ? SAVE_VALUE : SAVE_UNKNOWN, .base = (uint8_t)number };
}

static bool rule_from_entry(struct rule_table *table, struct path *path, enum pc_kind kind,
			    struct rule *rule)
{
	/* Prefer a real frame pointer, which stays right whatever alloca did on other paths. */
	struct save fp = path->registers[UNWIND_FP];
	unsigned base = is_original(load(path, fp), UNWIND_FP) ? UNWIND_FP : UNWIND_SP;
	struct save anchor = path->registers[base];
	if (anchor.kind != SAVE_VALUE || anchor.base != UNWIND_SP || anchor.offset > 0)
		return false;
	int32_t size = RETURN_SIZE - anchor.offset;
	/* If a call made the stack misaligned, we have run on into an unknown function. */
	if (kind == PC_RETURN && base == UNWIND_SP && size % 16 &&
	    path->highest_call.offset != anchor.offset)
		return false;
	rule->kind = RULE_STEP;
	rule->cfa = (struct save){ 0, SAVE_VALUE, (uint8_t)base, size };
	add_save(table, rule, REGISTER_PC,
		 MACHINE_HAS_LINK_REGISTER
			 ? find_original(path, LINK_REGISTER)
			 : (struct save){ 0, SAVE_AT, REGISTER_CFA, -MACHINE_WORD });
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if (MACHINE_CALLEE_SAVED >> number & 1)
			add_save(table, rule, number, find_original(path, number));
	return true;
}

static bool rule_behind(const struct rule_query *query, struct function_starts *starts,
			struct rule *rule)
{
	uint64_t address = query->address, entry, next;
	enum pc_kind kind = query->kind;
	if (!function_starts_find(starts, query->image, rule_query_instruction(query), &entry,
				  &next))
		return false;
	CLEANUP(search_deinit) struct search search = { 0 };
	search_init(&search, query->image, entry, false);
	for (struct path path; search_next(&search, &path);) {
		if (path.address == address && kind != PC_RETURN)
			return rule_from_entry(query->table, &path, kind, rule);
		/* After a call that never returns, others may jump here with another stack. */
		if (path.address >= entry && path.address < next &&
		    search_advance(&search, &path) == FLOW_CALL && path.address == address &&
		    kind == PC_RETURN)
			return rule_from_entry(query->table, &path, kind, rule);
	}
	return false;
}

bool code_flow_rule(const struct rule_query *query, struct function_starts *starts,
		    struct rule *rule)
{
	struct rule ahead = *rule, behind = *rule;
	if (!code_flow_rule_ahead(query, &ahead))
		return rule_behind(query, starts, rule);
	/* The call that we are in may never return, so ask the other side too, if that is cheap. */
	const GElf_Phdr *code = elf_image_segment_at(query->image, query->address);
	if (query->kind == PC_RETURN && code && code->p_filesz <= MAX_CHECKED_SIZE &&
	    rule_behind(query, starts, &behind) && same_base(ahead.cfa, behind.cfa) &&
	    ahead.cfa.offset != behind.cfa.offset)
		return false;
	*rule = ahead;
	return true;
}

/* Whether the kernel may start a process at the file's entry point. A library's is meaningless. */
static bool is_program(const struct elf_image *image)
{
	/* A dynamic loader and a static PIE have no interpreter, but they also need no library. */
	return image->header.e_type == ET_EXEC || elf_image_segment(image, PT_INTERP) ||
	       !elf_image_dynamic_value(image, DT_NEEDED);
}

bool code_flow_is_in_entry_stub(const struct rule_query *query)
{
	const struct elf_image *image = query->image;
	struct code_reader reader = { .image = image };
	uint64_t at = image->header.e_entry, callee = 0, wanted = rule_query_instruction(query);
	if (!at || wanted - at >= (uint64_t)MAX_ENTRY_INSTRUCTIONS * MAX_INSTRUCTION_SIZE ||
	    !is_program(image))
		return false;
	/*
	 * A library that needs no other may name a plain function as its entry point. A true entry
	 * stub differs from that in never returning, and in having no branch before its first call.
	 */
	struct instruction instruction = { 0 };
	for (int i = 0; i < MAX_ENTRY_INSTRUCTIONS && at != callee; i++) {
		if (!decode_at(&reader, at, &instruction) || instruction.flow == FLOW_RETURN)
			return false;
		at += instruction.size;
		if (instruction.flow == FLOW_CALL && wanted < at)
			return true;
		if (instruction.flow == FLOW_CALL)
			callee = instruction.target;
		else if (instruction.flow != FLOW_NEXT)
			break;
	}
	return wanted < at && (instruction.flow != FLOW_BRANCH || image->header.e_type == ET_EXEC);
}
