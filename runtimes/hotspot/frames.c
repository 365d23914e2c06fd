#include "runtimes/hotspot/frames.h"

#include <string.h>

#include "base/alloc.h"
#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/methods.h"
#include "unwind/frame_pointer.h"

enum {
	/* Places in an interpreted frame, as distances in bytes below its frame pointer. */
	CALLER_TOP_SLOT = MACHINE_WORD,
	OWN_TOP_SLOT = 2 * MACHINE_WORD, /* It is 0 unless the frame is calling Java code. */
	METHOD_SLOT = 3 * MACHINE_WORD,
	BYTECODE_SLOT = 8 * MACHINE_WORD,
	BYTECODE_REGISTER = 13,

	LARGEST_FRAME_SIZE = 1 << 20,
	LARGEST_STUB_FRAME_SIZE = 1024,
	MOST_REMEMBERED = 100000,
};

/* What a frame's details hold. For compiled code the first is 0, and the second is its true pc. */
enum {
	DETAIL_METHOD,
	DETAIL_BYTECODE,
};

struct stepper {
	struct jvm *jvm;
	struct walk *walk;
	uint64_t now_ns;
	uint64_t *details;
};

static bool is_generated_return(const struct stepper *stepper, uint64_t pc)
{
	struct unwind_place place;
	if (!walk_locate(stepper->walk, pc, &place) || !place.anonymous)
		return false;
	if (code_cache_is_interpreter(stepper->jvm, pc) ||
	    code_cache_is_call_stub_return(stepper->jvm, pc))
		return true;
	const struct code_place *code = code_cache_place(stepper->jvm, pc, stepper->now_ns);
	return code && pc > code->code;
}

/* The return address is at `slot`, and the caller's frame pointer below it if that was saved. */
static bool leave(const struct stepper *stepper, uint64_t slot, bool has_saved_fp)
{
	struct walk *walk = stepper->walk;
	uint64_t pc;
	if (!walk_read(walk, slot, &pc) || !is_generated_return(stepper, pc))
		return false;
	walk->known &= 1U << UNWIND_FP;
	if (has_saved_fp)
		walk_place_register(walk, UNWIND_FP,
				    (struct location){ slot - MACHINE_WORD, IN_MEMORY });
	walk->pc = pc;
	walk->sp = slot + MACHINE_WORD;
	walk->pc_kind = PC_RETURN;
	return true;
}

static bool find_frame_pointer(struct walk *walk, uint64_t largest_size, uint64_t *fp)
{
	return walk_register(walk, UNWIND_FP, fp) && *fp % MACHINE_WORD == 0 &&
	       *fp - walk->sp <= largest_size;
}

/* The interpreter moves past this instruction before it waits. A "dup" and a store come before. */
static bool follows_monitor_enter(const struct jvm *jvm, uint64_t bytecode)
{
	enum {
		DUP = 0x59,
		MONITOR_ENTER = 0xc2
	};
	uint8_t before[4] = { 0 };
	jvm_read_some(jvm, before, sizeof(before), bytecode - sizeof(before));
	return before[3] == MONITOR_ENTER && (before[0] == DUP || before[1] == DUP);
}

/*
 * Until a method has built its frame, the frame pointer is still an older one's. If that has a call
 * under way, compiled frames may lie between, and there is no telling.
 */
static bool step_interpreted(const struct stepper *stepper)
{
	struct walk *walk = stepper->walk;
	uint64_t fp, method, bytecode, own_top = 0, caller_top, live;
	bool is_leaf = walk->pc_kind != PC_RETURN;
	if (!find_frame_pointer(walk, LARGEST_FRAME_SIZE, &fp) || fp - walk->sp < BYTECODE_SLOT ||
	    !walk_read(walk, fp - METHOD_SLOT, &method) ||
	    !walk_read(walk, fp - BYTECODE_SLOT, &bytecode) ||
	    !walk_read(walk, fp - CALLER_TOP_SLOT, &caller_top) ||
	    (is_leaf && !walk_read(walk, fp - OWN_TOP_SLOT, &own_top)))
		return false;
	const struct java_method *found = java_method_at(stepper->jvm, method, stepper->now_ns);
	if (!found)
		return false;
	for (uint64_t at = walk->sp, word; own_top && at < fp - BYTECODE_SLOT; at += MACHINE_WORD)
		if (at - walk->sp > LARGEST_STUB_FRAME_SIZE || !walk_peek(walk, at, &word) ||
		    (is_generated_return(stepper, word) &&
		     !code_cache_is_interpreter(stepper->jvm, word)))
			return false;
	if (is_leaf && walk_register(walk, BYTECODE_REGISTER, &live) &&
	    live - found->bytecode < found->bytecode_size)
		bytecode = live;
	if (!is_leaf && walk_frame(walk)[-1].place.module &&
	    follows_monitor_enter(stepper->jvm, bytecode))
		bytecode--;
	stepper->details[DETAIL_METHOD] = method;
	stepper->details[DETAIL_BYTECODE] = bytecode;
	/* A callee makes room for its locals below the caller's frame, and notes where that ended.
	 */
	if (caller_top - fp > LARGEST_FRAME_SIZE || !leave(stepper, fp + MACHINE_WORD, true))
		return false;
	walk->sp = caller_top;
	return true;
}

/* Whether only checks for a safepoint come before the return. */
static bool is_returning(const uint8_t *code, const uint8_t *end)
{
	static const struct {
		const char *start;
		size_t size;
	} checks[] = {
		{ "\x49\x3b\xa7", 7 }, { "\x49\x3b\x67", 4 }, /* cmp rsp, [r15 + N] */
		{ "\x0f\x87", 6 },                            /* ja */
		{ "\x4d\x8b\x97", 7 }, { "\x4d\x8b\x57", 4 }, /* mov r10, [r15 + N] */
		{ "\x41\x85\x02", 3 },                        /* test [r10], eax */
	};
	for (size_t i = 0; i < ARRAY_SIZE(checks) && end - code > 8;) {
		bool fits = memcmp(code, checks[i].start, strlen(checks[i].start)) == 0;
		code += fits ? checks[i].size : 0;
		i = fits ? 0 : i + 1;
	}
	return *code == 0xc3;
}

/* A sample may find compiled code building its frame, or taking it down. */
static bool step_interrupted(const struct stepper *stepper, const struct code_place *place)
{
	enum {
		PUSH_FP = 0x55,
		POP_FP = 0x5d,
		BEFORE = 7
	};
	struct walk *walk = stepper->walk;
	uint8_t bytes[40] = { 0 }, *code = bytes + BEFORE;
	jvm_read_some(stepper->jvm, bytes, sizeof(bytes), walk->pc - BEFORE);
	uint64_t return_slot = walk->sp + place->frame_size - MACHINE_WORD;
	if (*code == POP_FP)
		return leave(stepper, walk->sp + MACHINE_WORD, true);
	if (is_returning(code, bytes + sizeof(bytes)))
		return leave(stepper, walk->sp, false);
	if (walk->pc >= place->frame_built)
		return leave(stepper, return_slot, true);
	if (code[-1] == PUSH_FP || memcmp(code - 4, "\x55\x48\x8b\xec", 4) == 0)
		return leave(stepper, walk->sp + MACHINE_WORD, true);
	/* Either form of "sub rsp, N" may have just made the frame, and be followed by other
	 * checks. */
	for (uint64_t at = MAX(place->code, walk->pc - 32); at + 4 <= walk->pc; at++) {
		uint64_t start = process_memory_number(&stepper->jvm->memory, at, 3);
		if (start == 0xec8348 || start == 0xec8148)
			return leave(stepper, return_slot,
				     memcmp(code, "\x48\x89\x6c\x24", 4) != 0 &&
					     memcmp(code, "\x48\x89\xac\x24", 4) != 0);
	}
	return leave(stepper, walk->sp, false);
}

/* A frame whose code was thrown away returns to a handler, and keeps its true pc in itself. */
static bool step_compiled(const struct stepper *stepper, const struct code_place *place)
{
	struct walk *walk = stepper->walk;
	uint64_t size = place->frame_size, code = place->code, pc = walk->pc;
	stepper->details[DETAIL_BYTECODE] = pc;
	if (walk->pc_kind != PC_RETURN)
		return step_interrupted(stepper, place);
	if (place->is_compiled && !place->is_call && place->original_pc < size &&
	    walk_read(walk, walk->sp + place->original_pc, &pc) && pc - code < walk->pc - code) {
		place = code_cache_place(stepper->jvm, pc, stepper->now_ns);
		if (place && place->is_call)
			stepper->details[DETAIL_BYTECODE] = pc;
	}
	return leave(stepper, walk->sp + size - MACHINE_WORD, true);
}

/* A stub has a frame of a stated size, or keeps a frame pointer, or has no frame at all. */
static bool step_stub(const struct stepper *stepper, uint64_t size)
{
	struct walk *walk = stepper->walk;
	uint64_t fp;
	if (walk->pc_kind != PC_RETURN && leave(stepper, walk->sp, false))
		return true;
	return (size && leave(stepper, walk->sp + size - MACHINE_WORD, true)) ||
	       (find_frame_pointer(walk, LARGEST_STUB_FRAME_SIZE, &fp) &&
		leave(stepper, fp + MACHINE_WORD, true));
}

enum generated_step java_frames_step(void *machine, struct walk *walk, uint64_t now_ns)
{
	struct jvm *jvm = machine;
	if (jvm->places.count > MOST_REMEMBERED)
		code_cache_forget(jvm);
	if (jvm->methods.count > MOST_REMEMBERED)
		java_methods_forget(jvm);
	struct stepper stepper = { jvm, walk, now_ns, walk_details(walk) };
	bool has_stepped;
	if (code_cache_is_call_stub_return(jvm, walk->pc)) {
		stepper.details[DETAIL_BYTECODE] = walk->pc;
		/* This stub calls Java code for the JVM, and keeps a frame pointer. */
		uint64_t fp;
		has_stepped =
			walk_register(walk, UNWIND_FP, &fp) && frame_pointer_step_surely(walk, fp);
	} else if (code_cache_is_interpreter(jvm, walk->pc)) {
		has_stepped = step_interpreted(&stepper);
	} else {
		const struct code_place *place = code_cache_place(jvm, walk->pc, now_ns);
		if (!place)
			return GENERATED_NOT_LEFT;
		stepper.details[DETAIL_BYTECODE] = walk->pc;
		has_stepped = place->scope_count && place->frame_size
				      ? step_compiled(&stepper, place)
				      : step_stub(&stepper, place->frame_size);
	}
	return has_stepped ? GENERATED_LEFT : GENERATED_HAS_NO_CALLER;
}

static void add_name(struct frame_names *names, const struct java_method *method, uint64_t index)
{
	names->frames[names->count++] =
		method ? (struct source_frame){ method->name, method->file,
						java_method_line(method, index) }
		       : (struct source_frame){ "", "", 0 };
	if (method)
		names->valid_until_ns = MIN(names->valid_until_ns, method->trust.until_ns);
}

bool java_frames_name(void *machine, const struct unwind_frame *frame, uint64_t now_ns,
		      struct frame_names *names)
{
	struct jvm *jvm = machine;
	const uint64_t *details = frame->details;
	names->count = 0;
	if (details[DETAIL_METHOD]) {
		const struct java_method *method =
			java_method_at(jvm, details[DETAIL_METHOD], now_ns);
		add_name(names, method, method ? details[DETAIL_BYTECODE] - method->bytecode : 0);
		return true;
	}
	const struct code_place *place =
		details[DETAIL_BYTECODE] ? code_cache_place(jvm, details[DETAIL_BYTECODE], now_ns)
					 : NULL;
	if (!place)
		return false;
	names->valid_until_ns = MIN(names->valid_until_ns, place->trust.until_ns);
	for (uint32_t i = 0; i < place->scope_count; i++)
		add_name(names, java_method_at(jvm, place->scopes[i].method, now_ns),
			 place->scopes[i].index);
	return true;
}
