#include "unwind/frame_pointer.h"

static bool could_be_return_address(const struct walk *walk, uint64_t pc)
{
	struct unwind_place place;
	const struct rule *rule = walk_rule_at_return(walk, machine_strip_address(pc), &place);
	return rule ? rule->call != CALL_NONE : place.anonymous;
}

static bool step_out_of_trampoline(struct walk *walk)
{
	const struct runtime *const *runtimes = walk->input->runtimes;
	struct unwind_module *callee =
		walk->pc_kind == PC_RETURN ? walk_frame(walk)[-1].place.module : NULL;
	for (size_t i = 0; callee && runtimes[i]; i++)
		if (runtimes[i]->step_out_of_trampoline &&
		    unwind_module_holds(callee, runtimes, i) &&
		    runtimes[i]->step_out_of_trampoline(walk))
			return true;
	return false;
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
		       !walk_read(walk, fp + MACHINE_WORD, &saved) ||
		       (link != saved && machine_strip_address(link) - walk->pc + 1024 > 2048);
	}
	if (fp == walk->sp)
		return false;
	return !walk_read(walk, walk->sp, &top) || could_be_return_address(walk, top) ||
	       !walk_read(walk, walk->sp + MACHINE_WORD, &next) ||
	       could_be_return_address(walk, next);
}

static bool runtime_finds_stale(struct walk *walk, uint64_t fp)
{
	for (const struct runtime *const *runtime = walk->input->runtimes; *runtime; runtime++)
		if ((*runtime)->frame_pointer_is_stale &&
		    (*runtime)->frame_pointer_is_stale(walk, fp))
			return true;
	return false;
}

/*
 * A file calls generated code only through a pointer. So a frame record that returns to just after
 * a direct call belongs to a function in that file, and not to the generated code that we are in.
 */
static bool belongs_to_compiled_code(const struct walk *walk, uint64_t return_pc)
{
	struct unwind_place place;
	const struct rule *rule = walk_rule_at_return(walk, return_pc, &place);
	return rule && rule->from_cfi && rule->call == CALL_DIRECT &&
	       !walk_frame(walk)->place.module;
}

static bool is_plausible(const struct walk *walk, uint64_t fp)
{
	return fp % MACHINE_WORD == 0 && fp - walk->sp <= FRAME_POINTER_MAX_FRAME_SIZE;
}

bool frame_pointer_step_surely(struct walk *walk, uint64_t fp)
{
	uint64_t pc;
	if (!is_plausible(walk, fp) || !walk_read(walk, fp + MACHINE_WORD, &pc))
		return false;
	walk->known = 0;
	walk_place_register(walk, UNWIND_FP, (struct location){ fp, IN_MEMORY });
	walk->pc = machine_strip_address(pc);
	walk->sp = fp + MACHINE_FRAME_RECORD_SIZE;
	walk->pc_kind = PC_RETURN;
	return true;
}

bool frame_pointer_step(struct walk *walk)
{
	if (step_out_of_trampoline(walk))
		return true;
	uint64_t fp, pc;
	return walk_register(walk, UNWIND_FP, &fp) && is_plausible(walk, fp) &&
	       !may_be_frameless(walk, fp) && !runtime_finds_stale(walk, fp) &&
	       walk_read(walk, fp + MACHINE_WORD, &pc) &&
	       !belongs_to_compiled_code(walk, machine_strip_address(pc)) &&
	       frame_pointer_step_surely(walk, fp);
}
