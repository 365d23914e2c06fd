/* What an arm64 instruction does to the flow, the stack and registers. */
#include "unwind/instruction.h"

#if defined(__aarch64__)

#include <string.h>

enum {
	ZERO_REGISTER = 31, /* where that number does not mean sp */
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static void clobber(struct instruction *out, unsigned number)
{
	if (number != ZERO_REGISTER)
		instruction_add(out, EFFECT_CLOBBER, number, 0, 0);
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *out)
{
	int64_t distance;
	if (bits(word, 26, 5) == 0x05) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		distance = signed_bits(word, 0, 26);
	} else if (bits(word, 25, 6) == 0x1a || bits(word, 24, 8) == 0x54) { /* cbz, b.cond */
		out->flow = FLOW_BRANCH;
		distance = signed_bits(word, 5, 19);
	} else if (bits(word, 25, 6) == 0x1b) { /* tbz */
		out->flow = FLOW_BRANCH;
		distance = signed_bits(word, 5, 14);
	} else {
		if ((word & 0xfefff000) == 0xd63f0000) /* blr, signed or not */
			out->flow = FLOW_CALL;
		else if (word == 0xd65f03c0 || (word & ~0x400U) == 0xd65f0bff) /* ret, retaa */
			out->flow = FLOW_RETURN;
		else if (word == 0xd61f0220) /* br x17 */
			out->flow = FLOW_LEAVE;
		else if ((word & 0xfffffc1f) == 0xd61f0000) /* br */
			out->flow = FLOW_COMPUTED;
		else if (bits(word, 25, 7) == 0x6b || bits(word, 21, 11) == 0x6a1) /* eret, brk */
			out->flow = FLOW_STOP;
		return;
	}
	out->target = address + (uint64_t)(distance * 4);
}

static void transfer(struct instruction *out, bool loads, bool whole, unsigned subject,
		     unsigned base, int32_t offset)
{
	if (!loads)
		instruction_add(out, EFFECT_STORE,
				whole && subject != ZERO_REGISTER ? subject : NO_REGISTER, base,
				offset);
	else if (whole && subject != ZERO_REGISTER)
		instruction_add(out, EFFECT_LOAD, subject, base, offset);
	else
		clobber(out, subject);
}

static void decode_memory(uint32_t word, struct instruction *out)
{
	unsigned first = bits(word, 0, 5), base = bits(word, 5, 5), size = bits(word, 30, 2);
	bool vector = bits(word, 26, 1), is_pair = bits(word, 27, 3) == 5;
	bool loads = is_pair ? bits(word, 22, 1) : bits(word, 22, 2);
	unsigned indexing = 0; /* 1 after the access, 3 before it */
	int32_t offset;
	if (is_pair) {
		indexing = bits(word, 23, 2);
		offset = signed_bits(word, 15, 7) * (4 << (vector ? size : size >> 1));
	} else if (bits(word, 27, 3) == 7 && bits(word, 24, 1)) {
		offset = (int32_t)(bits(word, 10, 12) << size);
	} else if (bits(word, 27, 3) == 7 && !bits(word, 21, 1)) {
		indexing = bits(word, 10, 2);
		offset = signed_bits(word, 12, 9);
	} else {
		if (!vector && (loads || bits(word, 27, 3) == 3))
			clobber(out, first);
		return;
	}
	bool whole = is_pair ? size == 2 : size == 3;
	int32_t at = indexing == 1 ? 0 : offset;
	if (!vector && !(whole && !is_pair && bits(word, 23, 1))) { /* not a prefetch */
		transfer(out, loads, whole, first, base, at);
		if (is_pair)
			transfer(out, loads, whole && !(loads && first == base), bits(word, 10, 5),
				 base, at + 8);
	}
	if (indexing & 1)
		instruction_add(out, EFFECT_SET, base, base, offset);
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned result = bits(word, 0, 5);
	bool sets_flags = bits(word, 29, 1);
	if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant */
		int32_t amount = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
		instruction_add(out, EFFECT_SET, result, bits(word, 5, 5),
				bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && result != ZERO_REGISTER &&
		   bits(word, 16, 5) != ZERO_REGISTER) { /* mov */
		instruction_add(out, EFFECT_SET, result, bits(word, 16, 5), 0);
	} else if ((bits(word, 21, 8) == 0x59 && !sets_flags) ||
		   (bits(word, 23, 6) == 0x24 && bits(word, 29, 2) != 3)) { /* these may write sp */
		instruction_add(out, EFFECT_CLOBBER, result, 0, 0);
	} else if (bits(word, 21, 8) != 0xd2) { /* a conditional compare has no result */
		clobber(out, result);
	}
}

bool machine_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out)
{
	uint32_t word;
	if (size < sizeof(word))
		return false;
	memcpy(&word, code, sizeof(word));
	*out = (struct instruction){ .size = sizeof(word), .flow = FLOW_NEXT };
	if (bits(word, 26, 3) == 5)
		decode_branch(word, address, out);
	else if (bits(word, 27, 1) && !bits(word, 25, 1))
		decode_memory(word, out);
	else if (bits(word, 26, 3) == 4 || bits(word, 25, 3) == 5)
		decode_arithmetic(word, out);
	else if (!(word >> 16))
		out->flow = FLOW_STOP;
	return true;
}

#endif
