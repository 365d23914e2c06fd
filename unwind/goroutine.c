/*
 * Before Go 1.21, systemstack sets up no frame on x86-64: the frame pointer is still its caller's,
 * and the return address lies somewhere below that. Old return addresses do too, so the right one
 * must give that frame's size, and have beside it the closure whose function we came out of.
 */
#include "unwind/module.h"
#include "unwind/walk.h"

enum {
	WORD = 8,
	MAX_FRAME_SIZE = 1024,
};

static bool fits_frame(const struct walk *walk, const struct unwind_frame *frame, uint64_t pc,
		       uint64_t size)
{
	struct unwind_place place;
	if (!walk_locate(walk, pc - 1, &place) || place.module != frame->place.module)
		return false;
	const struct rule *rule = rule_find(place.module, place.address + 1, PC_RETURN);
	return rule->kind == RULE_STEP && rule->call == CALL_DIRECT &&
	       rule->cfa.base == UNWIND_SP && (uint64_t)rule->cfa.offset == size;
}

/* A closure is on the stack, or in the file if it captures nothing. */
static bool is_closure_of(struct walk *walk, const struct unwind_frame *callee, uint64_t closure)
{
	uint64_t bias = callee->pc - callee->place.address, function;
	if (module_read(callee->place.module, closure - bias, &function, WORD) == WORD)
		return function == callee->function;
	return walk_peek(walk, closure, &function) && function == callee->function + bias &&
	       walk_read(walk, closure, &function);
}

bool walk_step_to_goroutine(struct walk *walk)
{
	const struct unwind_frame *frame = &walk->result->frames[walk->result->frame_count - 1];
	const struct unwind_frame *callee = frame - 1;
	uint64_t fp, pc, closure;
	if (callee->place.module != frame->place.module || !walk_register(walk, UNWIND_FP, &fp))
		return false;
	for (uint64_t size = WORD; size <= MAX_FRAME_SIZE; size += WORD) {
		uint64_t sp = fp - size;
		if (!walk_peek(walk, sp - WORD, &pc) ||
		    !fits_frame(walk, frame, pc, size + 2ULL * WORD) ||
		    !walk_peek(walk, sp, &closure) || !is_closure_of(walk, callee, closure))
			continue;
		walk->sp = sp;
		return walk_read(walk, sp, &closure) && walk_read(walk, sp - WORD, &walk->pc);
	}
	walk->starved = true;
	return false;
}
