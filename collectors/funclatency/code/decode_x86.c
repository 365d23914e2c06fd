#include "collectors/funclatency/code/decode_x86.h"

#if defined(__x86_64__)

#include <Zydis/Zydis.h>

#define OPCODE_NOP 0x90

static uint32_t register_bit(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
	return general ? 1U << (whole - ZYDIS_REGISTER_RAX) : 0;
}

static enum control control_of(const ZydisDecodedInstruction *in, bool has_target)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return CONTROL_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return has_target ? CONTROL_JUMP : CONTROL_COMPUTED;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return CONTROL_TRAP;
	default:
		if (in->meta.category == ZYDIS_CATEGORY_RET)
			return CONTROL_RETURN;
		return has_target ? CONTROL_BRANCH : CONTROL_NEXT;
	}
}

static bool has_refused_prefix(const ZydisDecodedInstruction *in)
{
	for (unsigned i = 0; i < in->raw.prefix_count; i++) {
		uint8_t prefix = in->raw.prefixes[i].value;
		bool segment = prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e;
		if (segment || prefix == 0xf0) /* lock */
			return true;
	}
	return false;
}

/*
 * The kernel takes the opcode of an AVX instruction for the one-byte opcode of the same number, and
 * so may emulate `vpcmpeqb` as a `je`. It may skip `xchg %r8,%rax` as a `nop`. A single step
 * through `rep movs` comes back to the probe for each byte, and one through `pushf` saves the trap
 * flag.
 */
static enum probe_fit fit_of(const ZydisDecodedInstruction *in, enum control control,
			     uint32_t written)
{
	const ZydisInstructionAttributes repeats =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
	bool is_call = in->mnemonic == ZYDIS_MNEMONIC_CALL;
	if (control == CONTROL_TRAP || (control == CONTROL_CALL && !is_call) ||
	    in->mnemonic == ZYDIS_MNEMONIC_XBEGIN || in->mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
	    in->mnemonic == ZYDIS_MNEMONIC_PUSHFD || in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return PROBE_FITS_NOWHERE;
	if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && !has_refused_prefix(in) &&
	    !(in->attributes & repeats) &&
	    !(in->mnemonic == ZYDIS_MNEMONIC_XCHG && in->opcode == OPCODE_NOP))
		return PROBE_FITS;
	bool moves_stack = written & register_bit(ZYDIS_REGISTER_RSP);
	return control == CONTROL_NEXT && !moves_stack ? PROBE_FITS_AFTER : PROBE_FITS_NOWHERE;
}

static void read_memory_operand(struct x86_mode mode, const ZydisDecodedOperand *operand,
				struct machine_instruction *out)
{
	const ZydisDecodedOperandMem *place = &operand->mem;
	bool only_address = place->type == ZYDIS_MEMOP_TYPE_AGEN;
	uint64_t address = 0;
	if (place->base == ZYDIS_REGISTER_RIP)
		address = out->address + out->size + place->disp.value;
	else if (mode.fixed_addresses && place->segment != ZYDIS_REGISTER_FS &&
		 place->segment != ZYDIS_REGISTER_GS)
		address = (uint32_t)place->disp.value;
	if (only_address) {
		out->constant = address;
		out->adds = register_bit(place->base) && register_bit(place->index);
	} else {
		out->memory = address;
		out->indexed = register_bit(place->base) || place->index != ZYDIS_REGISTER_NONE;
		out->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	}
}

static void read_operand(struct x86_mode mode, const ZydisDecodedInstruction *in,
			 const ZydisDecodedOperand *operand, struct machine_instruction *out)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			out->written |= register_bit(operand->reg.value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && !out->is_padding)
			read_memory_operand(mode, operand, out);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->adds = false;
		if (operand->imm.is_relative)
			out->target = out->address + out->size + operand->imm.value.s;
		else if (mode.fixed_addresses && in->mnemonic == ZYDIS_MNEMONIC_MOV)
			out->constant = operand->imm.value.u;
	}
}

bool decode_x86(struct x86_mode mode, const uint8_t *bytes, size_t size,
		struct machine_instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction in;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder,
			 mode.is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32
					: ZYDIS_MACHINE_MODE_LONG_64,
			 mode.is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &in, operands)))
		return false;
	out->size = in.length;
	out->is_padding = in.mnemonic == ZYDIS_MNEMONIC_NOP || in.mnemonic == ZYDIS_MNEMONIC_INT3;
	out->adds = in.mnemonic == ZYDIS_MNEMONIC_ADD;
	for (unsigned i = 0; i < in.operand_count; i++)
		read_operand(mode, &in, &operands[i], out);
	out->control = control_of(&in, in.raw.imm[0].is_relative);
	out->fit = fit_of(&in, out->control, out->written);
	if (out->control == CONTROL_COMPUTED) {
		out->is_switch = in.attributes & ZYDIS_ATTRIB_HAS_NOTRACK;
		if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
			out->jump_register = register_bit(operands[0].reg.value);
	}
	return true;
}

#else

bool decode_x86(__attribute__((unused)) struct x86_mode mode,
		__attribute__((unused)) const uint8_t *bytes, __attribute__((unused)) size_t size,
		__attribute__((unused)) struct machine_instruction *out)
{
	return false;
}

#endif
