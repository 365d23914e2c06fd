#include "runtimes/v8/frames.h"

#include "runtimes/v8/code.h"
#include "unwind/frame_pointer.h"

enum {
	/* Distances in bytes below the frame pointer. A stub has a small integer for a context. */
	CONTEXT_SLOT = 8,
	FUNCTION_SLOT = 16,
	BYTECODE_SLOT = 32,
	OFFSET_SLOT = 40,
	MOST_REMEMBERED = 100000,
	MOST_LINES = 4 << 20,
};

/* An interpreted frame has both details. A compiled one has only its pc, as the second. */
enum {
	DETAIL_BYTECODE,
	DETAIL_OFFSET,
};

static bool is_return_address(struct walk *walk, uint64_t address)
{
	uint64_t pc;
	struct unwind_place place;
	if (!walk_read(walk, address, &pc))
		return false;
	const struct rule *rule = walk_rule_at_return(walk, pc, &place);
	return rule ? rule->call != CALL_NONE : place.anonymous;
}

/* Many builtins make no frame, and a sample may find a function before it has made its own. */
static bool step_without_frame(struct walk *walk, uint64_t fp)
{
	uint64_t slot = walk->sp, top;
	if (walk->pc_kind == PC_RETURN || !walk_read(walk, slot, &top))
		return false;
	slot += top == fp ? MACHINE_WORD : 0;
	if (!is_return_address(walk, slot))
		return false;
	walk_read(walk, slot, &walk->pc);
	walk->known &= 1U << UNWIND_FP;
	walk->sp = slot + MACHINE_WORD;
	walk->pc_kind = PC_RETURN;
	return true;
}

/*
 * The context and the function differ for each closure, and move. So they are only peeked at, and a
 * walk that is repeated from its slots does without them.
 */
static const struct v8_place *find_interpreted(struct v8_heap *heap, struct walk *walk, uint64_t fp,
					       uint64_t function, uint64_t now_ns)
{
	uint64_t context = 1, bytecode, offset;
	walk_peek(walk, fp - CONTEXT_SLOT, &context);
	if (!(context & 1) || !walk_peek(walk, fp - BYTECODE_SLOT, &bytecode) || !(bytecode & 1) ||
	    !walk_peek(walk, fp - OFFSET_SLOT, &offset) || (uint32_t)offset)
		return NULL;
	const struct v8_place *place =
		v8_place_in_bytecode(heap, bytecode, v8_small_integer(offset), function, now_ns);
	if (place) {
		walk_read(walk, fp - BYTECODE_SLOT, &walk_details(walk)[DETAIL_BYTECODE]);
		walk_read(walk, fp - OFFSET_SLOT, &walk_details(walk)[DETAIL_OFFSET]);
	} else if (!function) {
		walk->lacked_input = true; /* It was bytecode when these slots were kept. */
	}
	return place;
}

enum generated_step v8_frames_step(void *machine, struct walk *walk, uint64_t now_ns)
{
	struct v8_heap *heap = machine;
	if (heap->places.count + heap->functions.count + heap->scripts.count > MOST_REMEMBERED ||
	    heap->line_count > MOST_LINES) {
		v8_places_forget(heap);
		v8_functions_forget(heap);
	}
	const struct unwind_frame *frame = walk_frame(walk);
	uint64_t fp, function = 0;
	if (!walk_register(walk, UNWIND_FP, &fp))
		return GENERATED_NOT_LEFT;
	bool has_slots = walk_peek(walk, fp - FUNCTION_SLOT, &function);
	const struct v8_place *place =
		frame->place.anonymous ? v8_place_in_compiled(heap, frame->pc, function, now_ns)
				       : NULL;
	if (place)
		walk_details(walk)[DETAIL_OFFSET] = frame->pc;
	if (step_without_frame(walk, fp))
		return GENERATED_LEFT;
	if (!frame->place.anonymous)
		place = find_interpreted(heap, walk, fp, function, now_ns);
	/* With no name the stack is not to be remembered, since the next look may find one. */
	bool lacks_name = place && place->count && !place->scopes[0].shared;
	walk->result->slots_complete &= !lacks_name;
	walk->lacked_input |= lacks_name && !has_slots;
	if (walk->lacked_input)
		return GENERATED_HAS_NO_CALLER;
	return place && walk->pc_kind == PC_RETURN && frame_pointer_step_surely(walk, fp)
		       ? GENERATED_LEFT
		       : GENERATED_NOT_LEFT;
}

bool v8_frames_name(void *machine, const struct unwind_frame *frame, uint64_t now_ns,
		    struct frame_names *names)
{
	const uint64_t *details = frame->details;
	const struct v8_place *place = NULL;
	if (details[DETAIL_BYTECODE])
		place = v8_place_in_bytecode(machine, details[DETAIL_BYTECODE],
					     v8_small_integer(details[DETAIL_OFFSET]), 0, now_ns);
	else if (details[DETAIL_OFFSET])
		place = v8_place_in_compiled(machine, details[DETAIL_OFFSET], 0, now_ns);
	if (!place)
		return false;
	names->count = 0;
	names->valid_until_ns = MIN(names->valid_until_ns, place->trust.until_ns);
	for (uint32_t i = 0; i < place->count; i++)
		v8_functions_add_frame(machine, place->scopes[i].shared, place->scopes[i].position,
				       now_ns, names);
	return true;
}
