#include "collectors/record/translate/user_stacks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "collectors/record/translate/jit_names.h"
#include "runtimes/runtimes.h"

/* BPF may have matched a memo just before it was removed, and not have stamped its event yet. */
#define EVICTION_GRACE_NS (100 * NS_PER_MS)

struct known_stack {
	uint64_t key, site, pc;
	bool in_syscall;
	bool was_whole;
	uint64_t evicted_ns; /* This is 0 for as long as BPF has the memo. */

	/* The answer under the mappings that it was last unwound with. */
	uint64_t layout, valid_until_ns;
	struct user_stack answer; /* It owns its outline. */

	uint32_t registers; /* This has a bit for each register that the unwinding used. */
	size_t slot_count;
	struct unwind_slot slots[]; /* The values of `registers` follow these. */
};

struct user_stacks {
	uint32_t missing; /* the id of the stack with no frames, or 0 until it is needed */
	struct catalog *catalog;
	struct code_modules *code;
	struct stack_memo_table table;
	struct map known;
	VEC(uint64_t) evicted;
	const struct address_space *space;
	uint64_t time_ns;
	struct machine *machine; /* the one that the last stack has passed through, or NULL */
	struct unwind_result result;
	struct native_outline *outline; /* This has room for any result. */
	struct unwind_region regions[RECORD_MEMO_SLOTS];
};

static size_t outline_size(size_t count)
{
	return sizeof(struct native_outline) + count * sizeof(struct native_frame);
}

static void known_stack_destroy(struct known_stack *known)
{
	free(known->answer.outline);
	free(known);
}

static void set_answer(struct known_stack *known, struct user_stack answer)
{
	free(known->answer.outline);
	known->answer = answer;
	if (answer.outline)
		known->answer.outline =
			xmemdup(answer.outline, outline_size(answer.outline->count));
}

struct user_stacks *user_stacks_create(struct catalog *catalog, struct code_modules *code,
				       struct stack_memo_table table)
{
	struct user_stacks *stacks = xcalloc(1, sizeof(*stacks));
	stacks->catalog = catalog;
	stacks->code = code;
	stacks->table = table;
	stacks->outline = xmalloc(outline_size(UNWIND_MAX_FRAMES));
	return stacks;
}

void user_stacks_destroy(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	map_foreach (entry, &stacks->known)
		known_stack_destroy(entry->pointer);
	free(stacks->outline);
	map_deinit(&stacks->known);
	vec_deinit(&stacks->evicted);
	free(stacks);
}

struct user_stack user_stacks_missing(struct user_stacks *stacks)
{
	if (!stacks->missing)
		stacks->missing = catalog_stack(stacks->catalog, NULL, 0, true);
	return (struct user_stack){ stacks->missing, .whole = false };
}

static bool locate(void *context, uint64_t pc, struct unwind_place *place)
{
	struct user_stacks *stacks = context;
	return code_modules_locate(stacks->code, stacks->space, pc, place);
}

static enum generated_step step_in_generated_code(void *context, struct walk *walk)
{
	struct user_stacks *stacks = context;
	stacks->machine = stacks->machine ?: code_modules_machine(stacks->code, stacks->space);
	return stacks->machine ? stacks->machine->operations->step(stacks->machine->state, walk,
								   stacks->time_ns)
			       : GENERATED_NOT_LEFT;
}

/* Generated code that calls the evaluator is a trampoline, which stands for the same frame. */
static struct native_outline *outline_result(struct user_stacks *stacks, const uint32_t *ids)
{
	struct native_outline *outline = stacks->outline;
	bool has_interpreter = false;
	outline->count = stacks->result.frame_count;
	for (size_t i = 0; i < outline->count; i++) {
		const struct unwind_frame *frame = &stacks->result.frames[i];
		bool is_trampoline = frame->place.anonymous && i &&
				     outline->frames[i - 1].role == NATIVE_EVALUATOR;
		outline->frames[i] =
			(struct native_frame){ ids[i], is_trampoline ? NATIVE_HIDDEN
								     : code_modules_role(frame) };
		has_interpreter |= outline->frames[i].role != NATIVE_FOREIGN;
	}
	/* The entry of the process stays, although it may lie in the interpreter's file. */
	if (has_interpreter && stacks->result.end == UNWIND_WHOLE)
		outline->frames[outline->count - 1].role = NATIVE_FOREIGN;
	return has_interpreter ? outline : NULL;
}

/*
 * Leaves the details in stacks->result. A stack with generated code must be unwound again now and
 * then, to note that its frames are still in use, and *valid_until_ns says when.
 */
static struct user_stack unwind(struct user_stacks *stacks, struct unwind_input *input,
				const struct address_space *space, uint64_t time_ns,
				uint64_t *valid_until_ns)
{
	struct unwind_result *result = &stacks->result;
	stacks->space = space;
	stacks->time_ns = time_ns;
	stacks->machine = NULL;
	input->locate = locate;
	input->step_in_generated_code = step_in_generated_code;
	input->context = stacks;
	input->runtimes = all_runtimes;
	unwind_stack(input, result);

	uint32_t frames[UNWIND_MAX_FRAMES];
	*valid_until_ns = UINT64_MAX;
	for (size_t i = 0; i < result->frame_count; i++) {
		frames[i] = code_modules_frame(stacks->code, &result->frames[i], time_ns);
		if (result->frames[i].place.anonymous)
			*valid_until_ns = time_ns + JIT_SIGHTING_NS;
	}
	bool whole = result->end == UNWIND_WHOLE;
	struct user_stack stack = { catalog_stack(stacks->catalog, frames, result->frame_count,
						  !whole),
				    0, whole, input->in_syscall, outline_result(stacks, frames) };
	if (stacks->machine) {
		stack.runtime = machine_stack(stacks->machine, stacks->catalog, result,
					      stacks->outline, time_ns, valid_until_ns);
		stack.outline = NULL;
	}
	return stack;
}

static uint64_t *register_values(struct known_stack *known)
{
	return (uint64_t *)(known->slots + known->slot_count);
}

static struct known_stack *known_stack_create(const struct record_user_state *user,
					      const struct unwind_result *result, uint64_t key)
{
	uint32_t registers = result->used_registers | 1U << UNWIND_SP;
	size_t slots_size = result->slot_count * sizeof(*result->slots);
	struct known_stack *known = xmalloc(sizeof(*known) + slots_size +
					    __builtin_popcount(registers) * sizeof(uint64_t));
	*known = (struct known_stack){ .key = key,
				       .site = user->site,
				       .pc = user->pc,
				       .in_syscall = user->in_syscall,
				       .was_whole = result->end == UNWIND_WHOLE,
				       .registers = registers,
				       .slot_count = result->slot_count };
	memcpy(known->slots, result->slots, slots_size);
	uint64_t *values = register_values(known);
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (registers >> i & 1)
			*values++ = user->registers[i];
	return known;
}

static void note_eviction(struct user_stacks *stacks, uint64_t key)
{
	struct known_stack *known = map_get_pointer(&stacks->known, key);
	if (!known)
		return;
	known->evicted_ns = monotonic_ns();
	vec_push(&stacks->evicted, key);
}

/* Teaches BPF the stack that has just been unwound. Returns NULL if it cannot learn it. */
static struct known_stack *remember_result(struct user_stacks *stacks,
					   const struct record_user_state *user,
					   bool is_interpreting)
{
	const struct unwind_result *result = &stacks->result;
	struct record_memo memo;
	/* A stack that lacked a mapping or some bytes may be whole the next time. */
	if (result->end != UNWIND_WHOLE &&
	    (result->end != UNWIND_NO_RULE || result->frame_count < 2))
		return NULL;
	if (!stack_memo_plan(user, result, &memo))
		return NULL;
	memo.is_interpreting = is_interpreting;
	struct map_entry *entry = map_slot(&stacks->known, memo.key);
	struct known_stack *known = entry->pointer;
	if (known && !known->evicted_ns)
		return known;
	if (!known)
		known = entry->pointer = known_stack_create(user, result, memo.key);
	known->evicted_ns = 0;
	note_eviction(stacks, stack_memo_install(&stacks->table, user->site, &memo));
	return known;
}

struct user_stack user_stacks_unwind(struct user_stacks *stacks, const struct snapshot *snapshot,
				     const struct address_space *space, bool remember,
				     uint64_t time_ns)
{
	struct unwind_input input = {
		.pc = snapshot->user.pc,
		.known_registers = UINT32_MAX >> (32 - UNWIND_REGISTERS),
		.in_syscall = snapshot->user.in_syscall,
		.regions = snapshot->regions.items,
		.region_count = snapshot->regions.count,
	};
	memcpy(input.registers, snapshot->user.registers, sizeof(input.registers));
	uint64_t valid_until_ns;
	struct user_stack answer = unwind(stacks, &input, space, time_ns, &valid_until_ns);
	struct known_stack *known =
		remember ? remember_result(stacks, &snapshot->user, answer.outline || !answer.whole)
			 : NULL;
	if (known) {
		known->layout = space->layout;
		known->valid_until_ns = valid_until_ns;
		set_answer(known, answer);
	}
	return answer;
}

static void unwind_again(struct user_stacks *stacks, struct known_stack *known,
			 const struct address_space *space, uint64_t time_ns)
{
	struct unwind_input input = { .pc = known->pc,
				      .known_registers = known->registers,
				      .in_syscall = known->in_syscall,
				      .regions = stacks->regions,
				      .region_count = known->slot_count };
	const uint64_t *values = register_values(known);
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (known->registers >> i & 1)
			input.registers[i] = *values++;
	for (size_t i = 0; i < known->slot_count; i++)
		stacks->regions[i] =
			(struct unwind_region){ known->slots[i].address, sizeof(uint64_t),
						&known->slots[i].value };
	set_answer(known, unwind(stacks, &input, space, time_ns, &known->valid_until_ns));
	known->layout = space->layout;

	/* Under these mappings the kept words are not enough, so BPF must send a snapshot again. */
	bool outdated = stacks->result.end == UNWIND_NO_MEMORY ||
			(known->was_whole && !known->answer.whole);
	if (outdated && stack_memo_remove(&stacks->table, known->site, known->key))
		note_eviction(stacks, known->key);
}

struct user_stack user_stacks_recall(struct user_stacks *stacks, uint64_t key,
				     const struct address_space *space, uint64_t time_ns)
{
	struct known_stack *known = map_get_pointer(&stacks->known, key);
	if (!known)
		return user_stacks_missing(stacks);
	if (known->layout != space->layout || time_ns > known->valid_until_ns)
		unwind_again(stacks, known, space, time_ns);
	return known->answer;
}

void user_stacks_tick(struct user_stacks *stacks, uint64_t time_ns)
{
	size_t kept = 0;
	vec_foreach (key, &stacks->evicted) {
		struct known_stack *known = map_get_pointer(&stacks->known, *key);
		if (!known || !known->evicted_ns)
			continue;
		if (time_ns < known->evicted_ns + EVICTION_GRACE_NS) {
			stacks->evicted.items[kept++] = *key;
			continue;
		}
		map_remove(&stacks->known, *key);
		known_stack_destroy(known);
	}
	stacks->evicted.count = kept;
}

void user_stacks_renew(struct user_stacks *stacks)
{
	stacks->missing = 0;
	map_foreach (entry, &stacks->known)
		((struct known_stack *)entry->pointer)->valid_until_ns = 0;
}
