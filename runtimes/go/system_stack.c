/*
 * Before Go 1.21, systemstack sets up no frame on x86-64. The frame pointer is still its caller's,
 * and the return address lies somewhere below that on the goroutine's stack. Stale return addresses
 * lie there too, so the right one must pass two tests. The frame size at that address must be its
 * distance from the frame pointer, and the word after it, which is the argument, must be the
 * closure whose function the walk has just come out of.
 */
#include "runtimes/go/system_stack.h"

enum {
	MAX_FRAME_SIZE = 1024,
};

static bool fits_frame(const struct walk *walk, const struct unwind_frame *frame, uint64_t pc,
		       uint64_t size)
{
	struct unwind_place place;
	if (!walk_locate(walk, pc - 1, &place) || place.module != frame->place.module)
		return false;
	const struct rule *rule = unwind_module_rule(place.module, walk->input->runtimes,
						     place.address + 1, PC_RETURN);
	return rule->kind == RULE_STEP && rule->call == CALL_DIRECT &&
	       rule->cfa.base == UNWIND_SP && (uint64_t)rule->cfa.offset == size;
}

/* A closure starts with its function's address. One that captures nothing lies in the file. */
static bool is_closure_of(struct walk *walk, const struct unwind_frame *callee, uint64_t closure)
{
	uint64_t bias = callee->pc - callee->place.address, function;
	if (elf_image_read_at(unwind_module_image(callee->place.module), closure - bias, &function,
			      MACHINE_WORD) == MACHINE_WORD)
		return function == callee->function;
	return walk_peek(walk, closure, &function) && function == callee->function + bias &&
	       walk_read(walk, closure, &function);
}

bool go_step_off_system_stack(struct walk *walk)
{
	const struct unwind_frame *frame = walk_frame(walk);
	const struct unwind_frame *callee = frame - 1;
	uint64_t fp, pc, closure;
	if (callee->place.module != frame->place.module || !walk_register(walk, UNWIND_FP, &fp))
		return false;
	for (uint64_t size = MACHINE_WORD; size <= MAX_FRAME_SIZE; size += MACHINE_WORD) {
		uint64_t sp = fp - size;
		if (!walk_peek(walk, sp - MACHINE_WORD, &pc) ||
		    !fits_frame(walk, frame, pc, size + MACHINE_FRAME_RECORD_SIZE) ||
		    !walk_peek(walk, sp, &closure) || !is_closure_of(walk, callee, closure))
			continue;
		walk->sp = sp;
		return walk_read(walk, sp, &closure) &&
		       walk_read(walk, sp - MACHINE_WORD, &walk->pc);
	}
	walk->lacked_input = true;
	return false;
}
