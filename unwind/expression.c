#include "unwind/expression.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 32,
	MAX_STEPS = 512,
	BRANCH_SIZE = 3,
};

struct evaluation {
	struct walk *walk;
	const uint64_t *cfa;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed; /* stays set */
};

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == MAX_DEPTH)
		state->failed = true;
	else
		state->stack[state->depth++] = value;
}

static uint64_t pick(struct evaluation *state, uint64_t index)
{
	state->failed |= index >= state->depth;
	return state->failed ? 0 : state->stack[state->depth - 1 - index];
}

static uint64_t pop(struct evaluation *state)
{
	uint64_t value = pick(state, 0);
	state->depth -= !state->failed;
	return value;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;
	state->failed |= !walk_register(state->walk, number, &value);
	push(state, value + offset);
}

static void dereference(struct evaluation *state, uint64_t size)
{
	uint64_t address = pop(state), value;
	if (state->failed || !size || size > 8 || !walk_read(state->walk, address, &value))
		state->failed = true;
	else
		push(state, value & UINT64_MAX >> (64 - 8 * size));
}

/* Moves the top entry under the `count` - 1 below it. */
static void rotate(struct evaluation *state, size_t count)
{
	pick(state, count - 1);
	if (state->failed)
		return;
	uint64_t *entries = &state->stack[state->depth - count], top = entries[count - 1];
	for (size_t i = count - 1; i; i--)
		entries[i] = entries[i - 1];
	entries[0] = top;
}

static uint64_t combine(struct evaluation *state, uint8_t atom)
{
	uint64_t b = pop(state), a = pop(state);
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> (b < 64 ? b : 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		break;
	}
	state->failed = true;
	return 0;
}

static void run(struct evaluation *state, const Dwarf_Op *op)
{
	uint64_t value;
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(state, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(state, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		state->failed |= !state->cfa;
		push(state, state->cfa ? *state->cfa : 0);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(state, op->atom == DW_OP_deref ? 8 : op->number);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(state,
		     pick(state, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(state, op->atom == DW_OP_swap ? 2 : 3);
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + op->number);
		break;
	case DW_OP_neg:
		push(state, -pop(state));
		break;
	case DW_OP_not:
		push(state, ~pop(state));
		break;
	case DW_OP_abs:
		value = pop(state);
		push(state, (int64_t)value < 0 ? -value : value);
		break;
	case DW_OP_nop:
		break;
	default:
		push(state, combine(state, op->atom));
	}
}

/* Branches count in bytes. */
static size_t branch(struct evaluation *state, const Dwarf_Op *ops, size_t count, size_t from)
{
	int64_t target = (int64_t)ops[from].offset + BRANCH_SIZE + (int16_t)ops[from].number;
	for (size_t i = 0; i < count; i++)
		if ((int64_t)ops[i].offset == target)
			return i;
	state->failed |= target < (int64_t)ops[count - 1].offset;
	return count;
}

bool expression_evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, const uint64_t *cfa,
			 uint64_t *value)
{
	struct evaluation state = { .walk = walk, .cfa = cfa };
	for (size_t at = 0, steps = 0; at < count && !state.failed; steps++) {
		state.failed = steps == MAX_STEPS;
		if (ops[at].atom == DW_OP_skip)
			at = branch(&state, ops, count, at);
		else if (ops[at].atom == DW_OP_bra)
			at = pop(&state) ? branch(&state, ops, count, at) : at + 1;
		else
			run(&state, &ops[at++]);
	}
	*value = pop(&state);
	return !state.failed;
}
