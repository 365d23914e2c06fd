#include "collectors/funclatency/code/function_body.h"

#include <inttypes.h>
#include <string.h>

#include "collectors/funclatency/code/ifunc.h"

#define MAX_PARTS 200
#define MAX_INSTRUCTIONS 1000000
#define MAX_PADDING 64
/* How far before a computed jump its address is looked for, in instructions. */
#define MAX_LOOK_BACK 16
/* The first cases of a switch may lie in a cold part. */
#define TABLE_ENTRIES_TRIED 4
#define MAX_TABLE_ENTRIES 4096

static bool holds(const struct code_part *part, uint64_t address)
{
	return address >= part->start && address < part->end;
}

/* Valid until the next part is added. NULL if no symbol or CFI covers the address. */
static struct reached_part *part_at(struct function_body *body, uint64_t address)
{
	vec_foreach (part, &body->parts)
		if (holds(&part->bounds, address))
			return part;
	struct reached_part part = { 0 };
	if (!machine_code_part_at(body->code, address, &part.bounds))
		return NULL;
	vec_push(&body->parts, part);
	return vec_last(&body->parts);
}

static int refuse(const struct function_body *body, const char *what, uint64_t address)
{
	return error_set(body->err, "%s at 0x%" PRIx64, what, address);
}

static bool is_function_entry(struct function_body *body, const struct code_part *part,
			      uint64_t address)
{
	return address == part->start && !(part->name && strstr(part->name, ".cold")) &&
	       !machine_code_has_frame(body->code, address);
}

static int follow_address(struct function_body *body, const struct machine_instruction *jump,
			  uint64_t target)
{
	struct reached_part *part = part_at(body, target);
	if (!part)
		return refuse(body, "jumps to code of unknown extent", jump->address);
	if (is_function_entry(body, &part->bounds, target)) {
		part->is_function = true;
		vec_push(&body->handovers, (struct handover){ *jump, target });
	}
	vec_push(&body->pending, target);
	return 0;
}

static int follow_got(struct function_body *body, const struct machine_instruction *jump,
		      const struct got_target *target)
{
	if (!target->address)
		return error_set(body->err, "ends in a tail call to %s in another file",
				 target->name ?: "a function");
	if (!target->is_resolver)
		return follow_address(body, jump, target->address);
	address_list choices = { 0 };
	int status = 0;
	if (ifunc_implementations(body->code, target->address, &choices, body->err))
		status = refuse(body, "has a tail call to an ifunc", jump->address);
	vec_foreach (choice, &choices)
		status = status ?: follow_address(body, jump, *choice);
	vec_deinit(&choices);
	return status;
}

/* A compiler sends what cannot happen to the end of a part, where the next function may start. */
static bool cannot_happen(struct function_body *body, const struct machine_instruction *jump)
{
	struct code_part next;
	vec_foreach (part, &body->parts)
		if (jump->target == part->bounds.end)
			return !machine_code_part_at(body->code, jump->target, &next) ||
			       (is_function_entry(body, &next, jump->target) &&
				machine_code_has_frame(body->code, jump->address));
	return false;
}

static int follow_jump(struct function_body *body, const struct machine_instruction *jump,
		       const struct code_part *part)
{
	struct got_target target;
	if (holds(part, jump->target))
		return follow_address(body, jump, jump->target);
	if (machine_code_stub_target(body->code, jump->target, &target))
		return follow_got(body, jump, &target);
	return cannot_happen(body, jump) ? 0 : follow_address(body, jump, jump->target);
}

static bool makes_calls(struct machine_code *code, const struct code_part *part)
{
	struct machine_instruction instruction;
	for (uint64_t address = part->start;
	     address < part->end && machine_code_decode(code, address, &instruction);
	     address += instruction.size)
		if (instruction.control == CONTROL_CALL)
			return true;
	return false;
}

/*
 * A few lines of assembly may run on, through padding, into the next function. Compiled code that
 * seems to do so has ended in something that cannot happen.
 */
static void run_past_end(struct function_body *body, uint64_t end)
{
	struct machine_instruction padding;
	for (uint64_t address = end; address - end < MAX_PADDING; address += padding.size) {
		if (part_at(body, address)) {
			vec_push(&body->pending, address);
			return;
		}
		if (!machine_code_decode(body->code, address, &padding) || !padding.is_padding)
			return;
	}
}

static bool goes_on(enum control control)
{
	return control == CONTROL_NEXT || control == CONTROL_CALL || control == CONTROL_BRANCH;
}

static int decode_within(struct function_body *body, const struct code_part *part, uint64_t address,
			 struct machine_instruction *instruction)
{
	if (!machine_code_decode(body->code, address, instruction) ||
	    instruction->size > part->end - address)
		return refuse(body, "has bytes that are no instruction", address);
	return 0;
}

/* Takes in the instructions from `address` up to one that does not go on to the next. */
static int follow_run(struct function_body *body, uint64_t address)
{
	const struct reached_part *reached = part_at(body, address);
	if (!reached)
		return error_set(body->err, "has no size in the symbol table, and no CFI");
	const struct code_part part = reached->bounds;
	bool only_padding = true;
	while (address < part.end) {
		struct machine_instruction instruction;
		if (map_find(&body->starts, address))
			return 0;
		if (body->instructions.count == MAX_INSTRUCTIONS || body->parts.count > MAX_PARTS)
			return error_set(body->err, "leads to too much code to follow");
		if (decode_within(body, &part, address, &instruction))
			return -1;
		map_slot(&body->starts, address)->value = body->instructions.count;
		address += instruction.size;
		map_slot(&body->ends, address)->value = body->instructions.count;
		vec_push(&body->instructions, instruction);

		if (instruction.control == CONTROL_CALL) {
			/* 32-bit code calls the next instruction to learn its own address. */
			if (holds(&part, instruction.target) && instruction.target != part.start &&
			    instruction.target != address)
				return refuse(body, "jumps by way of a call", instruction.address);
		} else if (instruction.target && follow_jump(body, &instruction, &part)) {
			return -1;
		}
		if (!goes_on(instruction.control))
			return 0;
		only_padding &= instruction.is_padding;
	}
	if (!only_padding && !makes_calls(body->code, &part))
		run_past_end(body, part.end);
	return 0;
}

/* The instruction that works out where a computed jump goes: itself, an earlier one, or NULL. */
static const struct machine_instruction *source_of(const struct function_body *body,
						   const struct machine_instruction *jump)
{
	const struct machine_instruction *instruction = jump;
	for (int i = 0; jump->jump_register && i < MAX_LOOK_BACK; i++) {
		const struct map_entry *before = map_find(&body->ends, instruction->address);
		instruction = before ? &body->instructions.items[before->value] : NULL;
		if (!instruction || (instruction->control != CONTROL_NEXT &&
				     instruction->control != CONTROL_BRANCH))
			return NULL;
		if (instruction->written & jump->jump_register)
			return instruction;
	}
	return jump->jump_register ? NULL : jump;
}

static bool is_table_of_cases(struct function_body *body, uint64_t table,
			      const struct code_part *part)
{
	for (size_t i = 0; i < TABLE_ENTRIES_TRIED; i++) {
		uint64_t target = machine_code_read_pointer(body->code, table, i);
		if (holds(part, target) && target != part->start)
			return true;
	}
	return false;
}

/* A switch in a loop may have the function's first instruction as one of its cases. */
static bool table_leads_to_start(struct function_body *body, uint64_t table,
				 const struct code_part *part)
{
	for (size_t i = 0; i < MAX_TABLE_ENTRIES; i++) {
		uint64_t target = machine_code_read_pointer(body->code, table, i);
		if (target == part->start || (!holds(part, target) && i >= TABLE_ENTRIES_TRIED))
			return target == part->start;
	}
	return false;
}

/*
 * A computed jump is a switch or a tail call. A tail call leaves no frame behind, and takes a whole
 * pointer; a switch adds an offset from its table to a base, or has a table of its own addresses.
 */
static int follow_computed(struct function_body *body, struct machine_instruction jump)
{
	const struct machine_instruction *source = source_of(body, &jump);
	struct got_target target;
	if (source && !source->indexed &&
	    machine_code_got_target(body->code, source->memory, &target))
		return follow_got(body, &jump, &target);
	struct reached_part *part = part_at(body, jump.address);
	uint64_t table = source && source->indexed ? source->memory : 0;
	if (!jump.is_switch && !(source && source->adds) &&
	    !machine_code_has_frame(body->code, jump.address) &&
	    !(table && is_table_of_cases(body, table, &part->bounds)))
		return refuse(body, "jumps through a pointer", jump.address);
	if (table && part->is_function && table_leads_to_start(body, table, &part->bounds))
		vec_push(&body->handovers, (struct handover){ jump, part->bounds.start });
	part->has_switch = body->has_switch = true;
	return 0;
}

static int sweep(struct function_body *body, struct reached_part *reached)
{
	const struct code_part part = reached->bounds;
	struct machine_instruction instruction;
	reached->swept = true;
	for (uint64_t address = part.start; address < part.end; address += instruction.size) {
		if (decode_within(body, &part, address, &instruction))
			return -1;
		if (!instruction.is_padding && !map_find(&body->starts, address))
			vec_push(&body->pending, address);
	}
	/* Those tables may lead straight to a cold part. */
	uint64_t start;
	for (size_t position = 0;
	     machine_code_next_cold_part(body->code, part.start, &position, &start);) {
		struct reached_part *cold = part_at(body, start);
		if (cold)
			cold->has_switch = true;
	}
	return 0;
}

static struct reached_part *next_to_sweep(const struct function_body *body)
{
	vec_foreach (part, &body->parts)
		if (!part->swept && (part->has_switch || part->bounds.has_landing_pads ||
				     (body->has_switch && !part->is_function)))
			return part;
	return NULL;
}

static int follow_all(struct function_body *body)
{
	int status = 0;
	while (!status) {
		struct reached_part *part;
		if (body->pending.count) {
			status = follow_run(body, body->pending.items[--body->pending.count]);
		} else if (body->classified < body->instructions.count) {
			struct machine_instruction next =
				body->instructions.items[body->classified++];
			status = next.control == CONTROL_COMPUTED ? follow_computed(body, next) : 0;
		} else if ((part = next_to_sweep(body))) {
			status = sweep(body, part);
		} else {
			break;
		}
	}
	return status;
}

bool function_body_is_inside_instruction(const struct function_body *body, uint64_t address)
{
	for (unsigned back = 1; back < INSTRUCTION_MAX_SIZE; back++) {
		const struct map_entry *start = map_find(&body->starts, address - back);
		if (start && body->instructions.items[start->value].size > back)
			return true;
	}
	return false;
}

static bool was_taken_for_code(struct function_body *body, uint64_t address)
{
	return map_find(&body->starts, address) ||
	       function_body_is_inside_instruction(body, address);
}

/* Whether an address that `taker` puts in a register is jumped to before anything is read. */
static bool is_only_jumped_to(const struct function_body *body,
			      const struct machine_instruction *taker)
{
	const struct machine_instruction *next = taker;
	while (next && next->control == CONTROL_NEXT && !next->loads) {
		const struct map_entry *after = map_find(&body->starts, next->address + next->size);
		next = after ? &body->instructions.items[after->value] : NULL;
	}
	return next && next->control == CONTROL_COMPUTED && !next->loads;
}

static bool is_jump_target(const struct function_body *body, uint64_t address)
{
	vec_foreach (instruction, &body->instructions)
		if (instruction->target == address)
			return true;
	return false;
}

/* Data shows in that the code refers to it, or in that decoding it gets out of step. */
static int check_for_data(struct function_body *body, const struct machine_instruction *instruction)
{
	const struct reached_part *part = part_at(body, instruction->address);
	uint64_t taken = instruction->constant;
	if (!instruction->indexed && instruction->memory &&
	    was_taken_for_code(body, instruction->memory))
		return refuse(body, "has data among its code", instruction->memory);
	/* Only compilers make landing pads, and they keep data elsewhere. */
	if (machine_code_has_fixed_width(body->code) || part->bounds.has_landing_pads)
		return 0;
	if (instruction->indexed)
		taken = instruction->memory;
	if (holds(&part->bounds, taken) && taken != part->bounds.start &&
	    was_taken_for_code(body, taken) && !is_only_jumped_to(body, instruction) &&
	    !is_jump_target(body, taken))
		return refuse(body, "may have data among its code", taken);
	if (part->swept && function_body_is_inside_instruction(body, instruction->address))
		return refuse(body, "jumps into the middle of an instruction",
			      instruction->address);
	return 0;
}

int function_body_find(struct function_body *body, struct machine_code *code, uint64_t entry,
		       struct error *err)
{
	*body = (struct function_body){ .code = code, .err = err };
	struct reached_part *first = part_at(body, entry);
	if (first)
		first->is_function = true;
	vec_push(&body->pending, entry);
	if (follow_all(body))
		return -1;
	vec_foreach (instruction, &body->instructions)
		if (check_for_data(body, instruction))
			return -1;
	return 0;
}

void function_body_deinit(struct function_body *body)
{
	vec_deinit(&body->instructions);
	vec_deinit(&body->handovers);
	vec_deinit(&body->parts);
	vec_deinit(&body->pending);
	map_deinit(&body->starts);
	map_deinit(&body->ends);
}
