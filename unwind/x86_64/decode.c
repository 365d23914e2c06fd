/* The length of any x86-64 instruction, and what it does to the flow, the stack and registers. */
#include "unwind/instruction.h"

#if defined(__x86_64__)

#include "base/cursor.h"

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing     m  ModRM          b  8 bits        z  16 or 32 bits   v  up to 64 bits
 *   w  16 bits     B  ModRM and b    Z  ModRM and z   e  24 bits         a  an address
 *   d  32 bits     g  ModRM, and b or z for `test`    p  a prefix        !  invalid
 */
static const char one_byte_forms[] = "mmmmbz!!mmmmbz!!"
				     "mmmmbz!!mmmmbz!!"
				     "mmmmbzp!mmmmbzp!"
				     "mmmmbzp!mmmmbzp!"
				     "pppppppppppppppp"
				     "................"
				     "!!!mppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZ!Bmmmmmmmmmmmm"
				     "..........!....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.!!BZe.w..b!."
				     "mmmm!!!.mmmmmmmm"
				     "bbbbbbbbdd!b...."
				     "p.pp..gg......mm";

static const char two_byte_forms[] = "mmmm!.....!.!m.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmm!!!!mmmmmmmm"
				     "......!.!!!!!!!!"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mm!!mmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	NO_INDEX = 4,
};

struct encoding {
	unsigned map; /* 0 for one-byte opcodes, 1 after 0f, and so on */
	uint8_t opcode, rex;
	bool vector, short_operand, short_address;
	unsigned operation; /* ModRM's middle field */
	unsigned reg, rm;   /* in DWARF's numbering; rm is also the base of a plain address */
	bool direct;        /* rm is the operand itself */
	bool plain;         /* the operand is at rm + displacement */
	bool relative;      /* it is at the next instruction + displacement */
	int32_t displacement;
	int64_t immediate;
};

static unsigned dwarf_number(unsigned low_bits, bool extended)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	return extended ? 8 + (low_bits & 7) : numbers[low_bits & 7];
}

static uint8_t next_byte(struct cursor *code)
{
	return (uint8_t)cursor_uint(code, 1);
}

static int64_t next_signed(struct cursor *code, size_t size)
{
	unsigned spare = 64 - 8 * (unsigned)size;
	return size ? (int64_t)(cursor_uint(code, size) << spare) >> spare : 0;
}

/* Reads up to the opcode, and returns its form. */
static char read_opcode(struct cursor *code, struct encoding *in)
{
	uint8_t byte;
	while (one_byte_forms[byte = next_byte(code)] == 'p') {
		in->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		in->short_operand |= byte == 0x66;
		in->short_address |= byte == 0x67;
	}
	in->vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
	if (in->vector) {
		uint8_t first = next_byte(code);
		in->map = byte == 0xc5 ? 1 : first & 7;
		cursor_bytes(code, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
		byte = next_byte(code);
	} else if (byte == 0x0f) {
		byte = next_byte(code);
		in->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (in->map > 1)
			byte = next_byte(code);
	}
	in->opcode = byte;
	if (in->map == 1)
		return in->vector && two_byte_forms[byte] != 'B' && byte != 0x77
			       ? 'm'
			       : two_byte_forms[byte];
	if (in->map)
		return in->map == 3 ? 'B' : 'm';
	return in->vector ? '!' : one_byte_forms[byte];
}

static void read_modrm(struct cursor *code, struct encoding *in)
{
	uint8_t modrm = next_byte(code), mode = modrm >> 6, base = modrm & 7;
	in->operation = modrm >> 3 & 7;
	in->reg = dwarf_number(in->operation, in->rex & REX_R);
	in->direct = mode == 3;
	in->plain = !in->direct && !in->short_address;
	in->relative = mode == 0 && base == 5;
	if (!in->direct && base == 4) {
		uint8_t sib = next_byte(code);
		in->plain &= (sib >> 3 & 7) == NO_INDEX && !(in->rex & REX_X);
		base = sib & 7;
	}
	bool no_base = mode == 0 && base == 5;
	in->plain &= !no_base;
	in->rm = dwarf_number(base, in->rex & REX_B);
	in->displacement = (int32_t)next_signed(code, mode == 2 || no_base ? 4 : mode == 1);
}

static size_t immediate_size(char form, const struct encoding *in)
{
	size_t full = in->short_operand && !(in->rex & REX_W) ? 2 : 4;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return in->rex & REX_W ? 8 : full;
	case 'a':
		return in->short_address ? 4 : 8;
	case 'g':
		return in->operation > 1 ? 0 : in->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static enum flow flow_of(const struct encoding *in)
{
	if (in->vector || in->map > 1)
		return FLOW_NEXT;
	switch (in->map << 8 | in->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return FLOW_BRANCH;
	case 0xe8:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xca ... 0xcc: /* far returns, int3 */
	case 0xcf:
	case 0xc8: /* enter */
	case 0xf4: /* hlt */
	case 0x10b:
	case 0x1b9:
	case 0x1ff:
		return FLOW_STOP;
	case 0xff:
		if (in->operation == 2)
			return FLOW_CALL;
		if (in->operation == 4)
			return in->relative ? FLOW_LEAVE : FLOW_COMPUTED;
		return in->operation == 3 || in->operation == 5 ? FLOW_STOP : FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static void push(struct instruction *out, unsigned subject)
{
	instruction_add(out, EFFECT_STORE, subject, UNWIND_SP, -8);
	instruction_add(out, EFFECT_SET, UNWIND_SP, UNWIND_SP, -8);
}

static void pop(struct instruction *out, unsigned subject)
{
	if (subject != NO_REGISTER)
		instruction_add(out, EFFECT_LOAD, subject, UNWIND_SP, 0);
	if (subject != UNWIND_SP)
		instruction_add(out, EFFECT_SET, UNWIND_SP, UNWIND_SP, 8);
}

/* Moves and sums of whole registers. False for any other instruction. */
static bool add_exact_effects(const struct encoding *in, struct instruction *out)
{
	unsigned named = dwarf_number(in->opcode, in->rex & REX_B);
	bool wide = in->rex & REX_W, stores = in->opcode == 0x89;
	switch (in->opcode) {
	case 0x50 ... 0x57:
		push(out, named);
		break;
	case 0x58 ... 0x5f:
		pop(out, named);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
	case 0xff:
		if (in->opcode != 0xff || in->operation == 6)
			push(out, NO_REGISTER);
		break;
	case 0x8f:
	case 0x9d:
		pop(out, in->direct ? in->rm : NO_REGISTER);
		break;
	case 0xc9: /* leave */
		instruction_add(out, EFFECT_SET, UNWIND_SP, UNWIND_FP, 0);
		pop(out, UNWIND_FP);
		break;
	case 0x81:
	case 0x83: /* add, sub */
		if (wide && in->direct && in->operation % 5 == 0 && in->immediate != INT32_MIN)
			instruction_add(out, EFFECT_SET, in->rm, in->rm,
					(int32_t)(in->operation ? -in->immediate : in->immediate));
		break;
	case 0x89:
	case 0x8b: /* mov */
		if (wide && in->direct)
			instruction_add(out, EFFECT_SET, stores ? in->rm : in->reg,
					stores ? in->reg : in->rm, 0);
		else if (wide && in->plain)
			instruction_add(out, stores ? EFFECT_STORE : EFFECT_LOAD, in->reg, in->rm,
					in->displacement);
		break;
	case 0x8d: /* lea */
		if (wide && in->plain)
			instruction_add(out, EFFECT_SET, in->reg, in->rm, in->displacement);
		break;
	default:
		break;
	}
	return out->effect_count;
}

/* The named registers that other integer instructions write. Those of byte size are no pointers. */
static void add_clobbers(const struct encoding *in, struct instruction *out)
{
	bool writes_reg = false, writes_rm = false;
	switch (in->map << 8 | in->opcode) {
	case 0x00 ... 0x37: /* arithmetic, short of cmp */
		writes_rm = (in->opcode & 7) == 1;
		writes_reg = (in->opcode & 7) == 3;
		break;
	case 0x81:
	case 0x83:
		writes_rm = in->operation != 7;
		break;
	case 0x87:
	case 0x1c1:
		writes_rm = writes_reg = true;
		break;
	case 0x89:
	case 0xc1:
	case 0xc7:
	case 0xd1:
	case 0xd3:
		writes_rm = true;
		break;
	case 0xf7:
		writes_rm = in->operation == 2 || in->operation == 3;
		break;
	case 0xff:
		writes_rm = in->operation < 2;
		break;
	case 0x63:
	case 0x69:
	case 0x6b:
	case 0x8b:
	case 0x8d:
	case 0x140 ... 0x14f:
	case 0x1af:
	case 0x1b6 ... 0x1b8:
	case 0x1bc ... 0x1bf:
		writes_reg = true;
		break;
	case 0x91 ... 0x97:
	case 0xb8 ... 0xbf:
		instruction_add(out, EFFECT_CLOBBER, dwarf_number(in->opcode, in->rex & REX_B), 0,
				0);
		break;
	default:
		break;
	}
	if (writes_reg)
		instruction_add(out, EFFECT_CLOBBER, in->reg, 0, 0);
	if (writes_rm && in->direct)
		instruction_add(out, EFFECT_CLOBBER, in->rm, 0, 0);
}

bool machine_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out)
{
	struct cursor bytes = cursor_over(code, size < 15 ? size : 15);
	struct encoding in = { 0 };
	char form = read_opcode(&bytes, &in);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(&bytes, &in);
	in.immediate = next_signed(&bytes, immediate_size(form, &in));
	if (form == '!' || bytes.failed)
		return false;

	*out = (struct instruction){ .size = (uint8_t)(bytes.at - code), .flow = flow_of(&in) };
	uint64_t next = address + out->size;
	if (out->flow != FLOW_NEXT && (form == 'b' || form == 'd'))
		out->target = next + (uint64_t)in.immediate;
	else if (!in.map && in.opcode == 0x8d && in.relative)
		out->target = next + (uint64_t)in.displacement;
	if (!in.vector && (in.map || !add_exact_effects(&in, out)))
		add_clobbers(&in, out);
	return true;
}

#endif
