#include <string.h>

#include "base/alloc.h"
#include "collectors/funclatency/code/decode_arm64.h"
#include "collectors/funclatency/code/decode_x86.h"
#include "tests/unit/test.h"

#define HERE 0x10000

static struct machine_instruction arm64(struct arm64_pages *pages, uint64_t address, uint32_t word)
{
	struct machine_instruction instruction = { .address = address };
	REQUIRE(decode_arm64(pages, (const uint8_t *)&word, sizeof(word), &instruction));
	return instruction;
}

TEST(arm64_flow_and_where_a_probe_fits)
{
	static const struct {
		uint32_t word;
		uint8_t control, fit;
		int distance;
	} cases[] = {
		{ 0x17fffffe, CONTROL_JUMP, PROBE_FITS, -8 },          /* b */
		{ 0x94000004, CONTROL_CALL, PROBE_FITS, 16 },          /* bl */
		{ 0x54ffffe1, CONTROL_BRANCH, PROBE_FITS, -4 },        /* b.ne */
		{ 0xb4000040, CONTROL_BRANCH, PROBE_FITS, 8 },         /* cbz */
		{ 0x37ffffc0, CONTROL_BRANCH, PROBE_FITS, -8 },        /* tbnz */
		{ 0xd61f0220, CONTROL_COMPUTED, PROBE_FITS, 0 },       /* br x17 */
		{ 0xd65f03c0, CONTROL_RETURN, PROBE_FITS, 0 },         /* ret */
		{ 0xd65f0bff, CONTROL_RETURN, PROBE_FITS_NOWHERE, 0 }, /* retaa */
		{ 0xd503233f, CONTROL_NEXT, PROBE_FITS, 0 },           /* paciasp */
		{ 0xd503237f, CONTROL_NEXT, PROBE_FITS, 0 },           /* pacibsp */
		{ 0x885f7c01, CONTROL_NEXT, PROBE_FITS_NOWHERE, 0 },   /* ldxr */
		{ 0x88dffc02, CONTROL_NEXT, PROBE_FITS, 0 },           /* ldar */
		{ 0xd5033bbf, CONTROL_NEXT, PROBE_FITS_AFTER, 0 },     /* dmb */
		{ 0xd4207d00, CONTROL_TRAP, PROBE_FITS_NOWHERE, 0 },   /* brk */
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct machine_instruction got =
			arm64(&(struct arm64_pages){ 0 }, HERE, cases[i].word);
		EXPECT_NUMBER(got.control, cases[i].control);
		EXPECT_NUMBER(got.fit, cases[i].fit);
		EXPECT_NUMBER(got.target, cases[i].distance ? HERE + cases[i].distance : 0);
	}
}

TEST(arm64_page_holds_until_its_register_changes)
{
	const uint32_t adrp_x0 = 0xb0000000, ldr_x1_x0_8 = 0xf9400401, add_x0_x0_16 = 0x91004000;
	struct arm64_pages pages = { 0 };
	arm64(&pages, HERE, adrp_x0);
	EXPECT_NUMBER(arm64(&pages, HERE + 4, ldr_x1_x0_8).memory, HERE + 0x1008);
	EXPECT_NUMBER(arm64(&pages, HERE + 8, add_x0_x0_16).constant, HERE + 0x1010);
	EXPECT_NUMBER(arm64(&pages, HERE + 12, ldr_x1_x0_8).memory, 0);
	arm64(&pages, HERE, adrp_x0);
	EXPECT_NUMBER(arm64(&pages, HERE + 40, ldr_x1_x0_8).memory, 0);
}

#if defined(__x86_64__)
TEST(x86_flow_and_where_a_probe_fits)
{
	static const struct {
		const char *bytes;
		uint8_t control, fit;
	} cases[] = {
		{ "\xf3\xc3", CONTROL_RETURN, PROBE_FITS },                     /* rep ret */
		{ "\xcb", CONTROL_RETURN, PROBE_FITS_NOWHERE },                 /* lret */
		{ "\x75\x10", CONTROL_BRANCH, PROBE_FITS },                     /* jne */
		{ "\x3e\xff\xe0", CONTROL_COMPUTED, PROBE_FITS_NOWHERE },       /* notrack jmp */
		{ "\xf3\x0f\x1e\xfa", CONTROL_NEXT, PROBE_FITS },               /* endbr64 */
		{ "\x62\xe2\x7d\x28\x7a\xc6", CONTROL_NEXT, PROBE_FITS_AFTER }, /* vpbroadcastb */
		{ "\xf0\xff\x07", CONTROL_NEXT, PROBE_FITS_AFTER },             /* lock inc */
		{ "\x49\x90", CONTROL_NEXT, PROBE_FITS_AFTER },                 /* xchg %rax,%r8 */
		{ "\xf3\xa4", CONTROL_NEXT, PROBE_FITS_AFTER },                 /* rep movsb */
		{ "\x2e\x55", CONTROL_NEXT, PROBE_FITS_NOWHERE },               /* cs push */
		{ "\x9c", CONTROL_NEXT, PROBE_FITS_NOWHERE },                   /* pushf */
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
		size_t size = strlen(cases[i].bytes);
		struct machine_instruction got = { .address = HERE }, cut = got;
		CU_ASSERT(decode_x86((struct x86_mode){ 0 }, bytes, size, &got));
		CU_ASSERT(!decode_x86((struct x86_mode){ 0 }, bytes, size - 1, &cut));
		EXPECT_NUMBER(got.size, size);
		EXPECT_NUMBER(got.control, cases[i].control);
		EXPECT_NUMBER(got.fit, cases[i].fit);
	}
}
#endif
