#include "collectors/funclatency/code/decode_arm64.h"

#include "base/alloc.h"
#include "base/cursor.h"

#define WORD_SIZE 4
#define NOP 0xd503201f
#define CALLER_SAVED 0x7ffffU /* x0 to x18 */
#define PAGE_MASK UINT64_C(0xfff)

/* The first row whose bits match holds. A distance is a signed field that counts words. */
static const struct {
	uint32_t mask, bits;
	uint8_t control, fit;
	uint8_t distance_shift, distance_width;
} flows[] = {
	{ 0xfc000000, 0x14000000, CONTROL_JUMP, PROBE_FITS, 0, 26 },           /* b */
	{ 0xfc000000, 0x94000000, CONTROL_CALL, PROBE_FITS, 0, 26 },           /* bl */
	{ 0xff000010, 0x54000000, CONTROL_BRANCH, PROBE_FITS, 5, 19 },         /* b.cond */
	{ 0xff000010, 0x54000010, CONTROL_BRANCH, PROBE_FITS_NOWHERE, 5, 19 }, /* bc.cond */
	{ 0x7e000000, 0x34000000, CONTROL_BRANCH, PROBE_FITS, 5, 19 },         /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, CONTROL_BRANCH, PROBE_FITS, 5, 14 },         /* tbz, tbnz */
	{ 0x7e000000, 0x74000000, CONTROL_BRANCH, PROBE_FITS_NOWHERE, 5, 9 },  /* cb<cond> */
	{ 0xfffffc1f, 0xd61f0000, CONTROL_COMPUTED, PROBE_FITS, 0, 0 },        /* br */
	{ 0xfffffc1f, 0xd63f0000, CONTROL_CALL, PROBE_FITS, 0, 0 },            /* blr */
	{ 0xfffffc1f, 0xd65f0000, CONTROL_RETURN, PROBE_FITS, 0, 0 },          /* ret */
	/* The kernel does not emulate those that authenticate the pointer. */
	{ 0xfefff800, 0xd61f0800, CONTROL_COMPUTED, PROBE_FITS_NOWHERE, 0, 0 }, /* braa */
	{ 0xfefff800, 0xd63f0800, CONTROL_CALL, PROBE_FITS_NOWHERE, 0, 0 },     /* blraa */
	{ 0xfe000000, 0xd6000000, CONTROL_RETURN, PROBE_FITS_NOWHERE, 0, 0 },   /* retaa, eret */
	{ 0xff000000, 0x55000000, CONTROL_RETURN, PROBE_FITS_NOWHERE, 0, 0 },   /* retaasppc */
	{ 0xffe0001f, 0xd4000001, CONTROL_CALL, PROBE_FITS_NOWHERE, 0, 0 },     /* svc */
	{ 0xff000000, 0xd4000000, CONTROL_TRAP, PROBE_FITS_NOWHERE, 0, 0 },     /* brk */
	{ 0xffff0000, 0x00000000, CONTROL_TRAP, PROBE_FITS_NOWHERE, 0, 0 },     /* udf */
	/* A probe between an exclusive load and its store would make the store fail for ever. */
	{ 0x3f800000, 0x08000000, CONTROL_NEXT, PROBE_FITS_NOWHERE, 0, 0 },
	{ 0x3b000000, 0x18000000, CONTROL_NEXT, PROBE_FITS_AFTER, 0, 0 }, /* ldr from a label */
	/* A return probe must come before the return address is signed. */
	{ 0xffffff9f, 0xd503231f, CONTROL_NEXT, PROBE_FITS, 0, 0 }, /* paciasp */
	{ 0xffffff3f, 0xd503241f, CONTROL_NEXT, PROBE_FITS, 0, 0 }, /* bti */
	{ 0xffffffff, NOP, CONTROL_NEXT, PROBE_FITS, 0, 0 },
	{ 0xffc00000, 0xd5000000, CONTROL_NEXT, PROBE_FITS_AFTER, 0,
	  0 }, /* other hints, msr, mrs */
};

static uint32_t field(uint32_t word, unsigned shift, unsigned width)
{
	return word >> shift & ((1U << width) - 1);
}

static uint64_t sign_extend(uint64_t value, unsigned width)
{
	uint64_t sign = UINT64_C(1) << (width - 1);
	return (value ^ sign) - sign;
}

static uint64_t label(uint32_t word, unsigned shift, unsigned width, uint64_t address)
{
	return address + WORD_SIZE * sign_extend(field(word, shift, width), width);
}

static void read_flow(uint32_t word, struct machine_instruction *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(flows); i++) {
		if ((word & flows[i].mask) != flows[i].bits)
			continue;
		out->control = flows[i].control;
		out->fit = flows[i].fit;
		if (flows[i].distance_width)
			out->target = label(word, flows[i].distance_shift, flows[i].distance_width,
					    out->address);
		return;
	}
}

static void forget_pages(struct arm64_pages *pages, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		pages->by_register[__builtin_ctz(registers)] = 0;
}

static void read_operands(struct arm64_pages *pages, uint32_t word, struct machine_instruction *out)
{
	unsigned destination = field(word, 0, 5);
	uint64_t page = pages->by_register[field(word, 5, 5)];
	bool uses_memory = (word & 0x0a000000) == 0x08000000;
	bool is_pair = (word & 0x3a000000) == 0x28000000;
	bool from_label = (word & 0x3b000000) == 0x18000000;
	out->loads = uses_memory && (from_label || field(word, 22, is_pair ? 1 : 2));
	out->adds = (word & 0xff000000) == 0x8b000000;
	if (out->loads || (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
		out->written = 1U << destination | (is_pair ? 1U << field(word, 10, 5) : 0);
	forget_pages(pages, out->written);
	if (from_label) {
		out->memory = label(word, 5, 19, out->address);
	} else if (page && (word & 0xffc00000) == 0xf9400000) { /* ldr */
		out->memory = page + UINT64_C(8) * field(word, 10, 12);
	} else if (page && (word & 0xffc00000) == 0x91000000) { /* add */
		out->constant = page + field(word, 10, 12);
	} else if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
		uint64_t distance = sign_extend(field(word, 5, 19) << 2 | field(word, 29, 2), 21);
		if (word >> 31)
			pages->by_register[destination] =
				(out->address & ~PAGE_MASK) + (distance << 12);
		else
			out->constant = out->address + distance;
	}
}

bool decode_arm64(struct arm64_pages *pages, const uint8_t *bytes, size_t size,
		  struct machine_instruction *out)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint32_t word = (uint32_t)cursor_uint(&cursor, WORD_SIZE);
	if (cursor.failed || out->address % WORD_SIZE)
		return false;
	out->size = WORD_SIZE;
	out->is_padding = word == NOP;
	read_flow(word, out);
	if (out->address != pages->next_address)
		forget_pages(pages, UINT32_MAX);
	else if (out->control == CONTROL_CALL)
		forget_pages(pages, CALLER_SAVED);
	pages->next_address = out->address + WORD_SIZE;
	if (out->control == CONTROL_COMPUTED)
		out->jump_register = 1U << field(word, 5, 5);
	else if (out->control == CONTROL_NEXT)
		read_operands(pages, word, out);
	return true;
}
