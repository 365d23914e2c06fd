#include "unwind/unwind.h"

#include "unwind/expression.h"
#include "unwind/frame_pointer.h"
#include "unwind/stubs.h"
#include "unwind/walk.h"

/* Works out where a save puts its register. `cfa` is NULL for the save that gives the CFA. */
static bool locate_save(struct walk *walk, const struct rule_table *table, const struct save *save,
			const uint64_t *cfa, struct location *location)
{
	bool in_memory = save->kind == SAVE_AT || save->kind == SAVE_AT_EXPRESSION;
	location->kind = in_memory ? IN_MEMORY : IN_HAND;
	if (save->kind == SAVE_UNKNOWN)
		return false;
	if (save->kind == SAVE_AT_EXPRESSION || save->kind == SAVE_VALUE_EXPRESSION) {
		const struct expression *expression = &table->expressions.items[save->offset];
		return expression_evaluate(walk, &table->ops.items[expression->first_op],
					   expression->op_count, cfa, &location->value);
	}
	if (save->base == REGISTER_CFA) {
		location->value = cfa ? *cfa + (uint64_t)save->offset : 0;
		return cfa;
	}
	if (!walk_register(walk, save->base, &location->value))
		return false;
	location->value += (uint64_t)save->offset;
	return true;
}

static bool fetch(struct walk *walk, struct location location, uint64_t *value)
{
	*value = location.value;
	return location.kind == IN_HAND || walk_read(walk, location.value, value);
}

/*
 * After an epilogue has popped a register, CFI often still says that it is saved, in a word that is
 * now below sp and was not copied. The register itself then holds the caller's value.
 */
static bool was_popped(struct walk *walk, struct location location)
{
	uint64_t value;
	return walk->pc_kind != PC_RETURN && location.kind == IN_MEMORY &&
	       location.value < walk->sp && !walk_peek(walk, location.value, &value);
}

static bool step_by_rule(struct walk *walk, const struct rule_table *table, const struct rule *rule)
{
	struct location cfa, moved[UNWIND_REGISTERS + 1];
	if (!locate_save(walk, table, &rule->cfa, NULL, &cfa))
		return false;

	/* Saves speak of this frame's registers, so none may change until all are worked out. */
	uint64_t found = 0, lost = 0;
	const struct save *saves = &table->saves.items[rule->first_save];
	for (const struct save *save = saves; save < saves + rule->save_count; save++) {
		if (!locate_save(walk, table, save, &cfa.value, &moved[save->target]))
			lost |= 1ULL << save->target;
		else if (save->target == REGISTER_PC || !was_popped(walk, moved[save->target]))
			found |= 1ULL << save->target;
	}
	uint64_t pc, sp = cfa.value;
	if (!(found >> REGISTER_PC) || !fetch(walk, moved[REGISTER_PC], &pc) ||
	    lost >> UNWIND_SP & 1 ||
	    (found >> UNWIND_SP & 1 && !fetch(walk, moved[UNWIND_SP], &sp)))
		return false;
	if (sp == walk->sp && walk->pc_kind == PC_RETURN)
		return false;

	walk->known &= MACHINE_CALLEE_SAVED & ~lost;
	for (found &= ~(1ULL << REGISTER_PC); found; found &= found - 1) {
		unsigned number = (unsigned)__builtin_ctzll(found);
		walk_place_register(walk, number, moved[number]);
	}
	walk->pc = machine_strip_address(pc);
	walk->sp = sp;
	walk->pc_kind = rule->interrupts ? PC_EXACT : PC_RETURN;
	return true;
}

static bool step_out_of_signal(struct walk *walk)
{
	uint64_t frame = walk->sp;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		walk_place_register(
			walk, number,
			(struct location){ frame + machine_signal_offset(number), IN_MEMORY });
	walk->pc_kind = PC_EXACT;
	return walk_read(walk, frame + machine_signal_offset(REGISTER_PC), &walk->pc) &&
	       walk_read(walk, frame + machine_signal_offset(UNWIND_SP), &walk->sp);
}

/*
 * Fills in the frame for the walk's pc, and returns its rule. Returns NULL if no frame can be
 * there: the pc is in no mapping, or it is meant as a return address and follows no call.
 */
static const struct rule *identify(struct walk *walk, struct unwind_frame *frame)
{
	static const struct rule unreadable = { .kind = RULE_NONE };
	static const struct rule generated = { .kind = RULE_FRAME_POINTER };
	bool returning = walk->pc_kind == PC_RETURN;
	frame->pc = walk->pc - returning;
	frame->function = frame->details[0] = frame->details[1] = 0;
	if (!walk_locate(walk, frame->pc, &frame->place)) {
		frame->place = (struct unwind_place){ 0 };
		return walk->result->frame_count ? NULL : &unreadable;
	}
	const struct rule *rule = frame->place.anonymous ? &generated : &unreadable;
	if (frame->place.module) {
		rule = unwind_module_rule(frame->place.module, walk->input->runtimes,
					  frame->place.address + returning, walk->pc_kind);
		if (returning && rule->call == CALL_NONE && rule->kind != RULE_ROOT &&
		    rule->kind != RULE_SIGNAL)
			return NULL;
	}
	/* Until here the frame was placed before a return address only; now its rule decides. */
	int64_t shift = returning - (walk->pc_kind != PC_EXACT && !rule->at_pc);
	frame->pc += (uint64_t)shift;
	frame->place.address += (uint64_t)shift;
	frame->function = rule->function;
	return rule;
}

static bool step(struct walk *walk, const struct unwind_frame *frame, const struct rule *rule)
{
	const struct unwind_input *input = walk->input;
	enum generated_step generated =
		rule->kind == RULE_FRAME_POINTER && input->step_in_generated_code
			? input->step_in_generated_code(input->context, walk)
			: GENERATED_NOT_LEFT;
	if (generated != GENERATED_NOT_LEFT)
		return generated == GENERATED_LEFT;
	switch (rule->kind) {
	case RULE_STEP:
		return step_by_rule(walk, unwind_module_rules(frame->place.module), rule);
	case RULE_SIGNAL:
		return step_out_of_signal(walk);
	case RULE_FRAME_POINTER:
		return frame_pointer_step(walk);
	case RULE_RUNTIME:
		return unwind_module_runtime(frame->place.module)->step_by_own_rule(walk);
	default:
		return false;
	}
}

static enum unwind_end walk_frames(struct walk *walk)
{
	struct unwind_result *result = walk->result;
	for (;;) {
		if (result->frame_count == UNWIND_MAX_FRAMES)
			return UNWIND_TOO_DEEP;
		struct unwind_frame *frame = &result->frames[result->frame_count];
		const struct rule *rule = identify(walk, frame);
		if (!rule)
			return UNWIND_NO_RULE;
		result->frame_count++;

		uint64_t child = 1;
		if (rule->root_in_child && !walk_register(walk, MACHINE_RESULT_REGISTER, &child))
			return UNWIND_NO_MEMORY;
		if (rule->kind == RULE_ROOT || !child)
			return UNWIND_WHOLE;
		walk->lacked_input = false;
		if (!step(walk, frame, rule))
			return walk->lacked_input ? UNWIND_NO_MEMORY : UNWIND_NO_RULE;
	}
}

void unwind_stack(const struct unwind_input *input, struct unwind_result *result)
{
	struct walk walk;
	walk_init(&walk, input, result);
	result->end = walk_frames(&walk);
	walk_finish(&walk);
}
