/*
 * Steps out of code that a runtime generated. There is only the frame pointer to go by, and code
 * that keeps none leaves an older frame's in the register: following that would silently drop the
 * frames in between. So each known sign of a stale one ends the walk.
 */
#include "unwind/machine.h"
#include "unwind/module.h"
#include "unwind/walk.h"

enum {
	WORD = 8,
	RECORD_SIZE = 2 * WORD, /* the caller's frame pointer, then the return address */
	MAX_FRAME_SIZE = 1 << 20,
};

/* The rule at a return address into a file; NULL for anywhere else. */
static const struct rule *rule_at_return(const struct walk *walk, uint64_t pc,
					 struct unwind_place *place)
{
	if (!walk_locate(walk, pc - 1, place) || !place->module)
		return NULL;
	return rule_find(place->module, place->address + 1, PC_RETURN);
}

static bool could_be_return_address(const struct walk *walk, uint64_t pc)
{
	struct unwind_place place;
	const struct rule *rule = rule_at_return(walk, machine_strip_address(pc), &place);
	return rule ? rule->call != CALL_NONE : place.anonymous;
}

/* On x86-64, `python -X perf` calls the interpreter through stubs that only push one word. */
static bool step_out_of_python_stub(struct walk *walk)
{
	const struct unwind_result *result = walk->result;
	if (MACHINE_HAS_LINK_REGISTER || walk->pc_kind != PC_RETURN)
		return false;
	struct unwind_module *callee = result->frames[result->frame_count - 2].place.module;
	struct unwind_place place;
	uint64_t pc;
	if (!callee || module_runtime(callee) != RUNTIME_PYTHON ||
	    !walk_read(walk, walk->sp + WORD, &pc))
		return false;
	const struct rule *rule = rule_at_return(walk, pc, &place);
	if (!rule || place.module != callee || rule->call == CALL_NONE)
		return false;
	walk->skipped_record = walk->sp; /* in some releases the word is the frame pointer */
	walk->pc = pc;
	walk->sp += RECORD_SIZE;
	return true;
}

/* A sample may find a function before it has set up its frame, or after it has left it. */
static bool may_be_frameless(struct walk *walk, uint64_t fp)
{
	uint64_t top, next, link, saved;
	if (walk->pc_kind == PC_RETURN)
		return false;
	if (MACHINE_HAS_LINK_REGISTER) {
		/* Once it has made a call, the link register points into the function itself. */
		return !walk_register(walk, MACHINE_RETURN_COLUMN, &link) ||
		       !walk_read(walk, fp + WORD, &saved) ||
		       (link != saved && machine_strip_address(link) - walk->pc + 1024 > 2048);
	}
	if (fp == walk->sp)
		return false;
	return !walk_read(walk, walk->sp, &top) || could_be_return_address(walk, top) ||
	       !walk_read(walk, walk->sp + WORD, &next) || could_be_return_address(walk, next);
}

/*
 * Without -XX:+PreserveFramePointer, HotSpot's compiled methods leave the nearest interpreted
 * frame's pointer in place. Such a frame notes its stack top while it makes a call (as an address,
 * or from JDK 22 in words from fp). If that call is not the one we came out of, others lie between.
 */
static bool skips_compiled_java(struct walk *walk, uint64_t fp)
{
	uint64_t noted, top, callee_noted, pushed;
	uint64_t noted_at = fp - RECORD_SIZE, callee_noted_at = walk->sp - RECORD_SIZE - WORD;
	if (!walk_peek(walk, noted_at, &noted))
		return false;
	top = (int64_t)noted < 0 && (int64_t)noted > -MAX_FRAME_SIZE ? fp + noted * WORD : noted;
	if (top % WORD || top <= walk->sp + WORD || top >= noted_at - 6 * WORD)
		return false;
	/* An interpreted callee notes the same top; a compiled one has our pc pushed there. */
	if (walk->pc_kind == PC_RETURN &&
	    (!walk_peek(walk, callee_noted_at, &callee_noted) || callee_noted == top))
		return false;
	struct unwind_place place;
	if (!MACHINE_HAS_LINK_REGISTER &&
	    (!walk_peek(walk, top - WORD, &pushed) || pushed == walk->pc ||
	     !walk_locate(walk, pushed, &place) || !place.anonymous))
		return false;
	walk_read(walk, noted_at, &noted);
	walk_read(walk, top - WORD, &pushed);
	if (walk->pc_kind == PC_RETURN)
		walk_read(walk, callee_noted_at, &callee_noted);
	return true;
}

/* Compiled code reaches generated code only through a pointer. */
static bool belongs_to_compiled_code(const struct walk *walk, uint64_t return_pc)
{
	struct unwind_place place;
	const struct rule *rule = rule_at_return(walk, return_pc, &place);
	return rule && rule->from_cfi && rule->call == CALL_DIRECT &&
	       !walk->result->frames[walk->result->frame_count - 1].place.module;
}

bool walk_step_generated(struct walk *walk)
{
	if (step_out_of_python_stub(walk))
		return true;
	uint64_t fp, pc;
	if (!walk_register(walk, UNWIND_FP, &fp) || fp % WORD || fp - walk->sp > MAX_FRAME_SIZE ||
	    may_be_frameless(walk, fp) || skips_compiled_java(walk, fp) ||
	    !walk_read(walk, fp + WORD, &pc))
		return false;
	pc = machine_strip_address(pc);
	if (belongs_to_compiled_code(walk, pc))
		return false;
	walk->known = 0;
	walk_place_register(walk, UNWIND_FP, (struct location){ fp, IN_MEMORY });
	walk->pc = pc;
	walk->sp = fp + RECORD_SIZE;
	walk->pc_kind = PC_RETURN;
	return true;
}
