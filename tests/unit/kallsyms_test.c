#include "symbolize/kallsyms.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "tests/unit/test.h"

static const char listing[] = "0000000000001000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 T __sched_text_start\n"
			      "ffffffff81000100 t __pfx_schedule\n"
			      "ffffffff81000108 t __cfi_schedule\n"
			      "ffffffff81000110 T schedule\n"
			      "ffffffff81000120 t $x\n"
			      "ffffffff81000200 t __do_sys_pause\n"
			      "ffffffff81000200 T __ia32_sys_pause\n"
			      "ffffffff81000200 T __x64_sys_pause\n"
			      "ffffffff81000300 T __memcpy\n"
			      "ffffffff81000300 T memcpy\n"
			      "this is no symbol\n"
			      "ffffffff81009000 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0002100 t jbd2_last\t[jbd2]\r\n"
			      "ffffffffc0000000 t jbd2_first\t[jbd2]\n"
			      "ffffffffc0009000 d jbd2_data\t[jbd2]\n"
			      "ffffffffc0100040 t bpf_prog_0123_on_switch\t[bpf]";

static void expect_at(uint64_t address, const char *expected)
{
	struct kallsyms *kallsyms = kallsyms_parse(listing, sizeof(listing) - 1);
	CLEANUP(buf_deinit) struct buf text = { 0 };
	struct kernel_symbol symbol;
	if (kallsyms_find(kallsyms, address, &symbol))
		buf_printf(&text, "%s:%s+%x", symbol.module, symbol.name,
			   (unsigned)(address - symbol.start));
	EXPECT_TEXT(buf_string(&text), expected);
	kallsyms_destroy(kallsyms);
}

TEST(kernel_addresses_get_the_best_alias)
{
	expect_at(0xffffffff81000004, ":startup_64+4");
	expect_at(0xffffffff81000130, ":schedule+20");
	expect_at(0xffffffff81000200, ":__x64_sys_pause+0");
	expect_at(0xffffffff81008fff, ":memcpy+8cff");
}

TEST(modules_have_names_in_any_order_and_bpf_programs_lend_none)
{
	expect_at(0xffffffffc00020ff, "jbd2:jbd2_first+20ff");
	expect_at(0xffffffffc0002110, "jbd2:jbd2_last+10");
	expect_at(0xffffffffc0100040, "");
	expect_at(0xffffffffc0101040, "");
}

TEST(padding_data_and_gaps_have_no_name)
{
	const uint64_t addresses[] = { 0,
				       0x1004,
				       0xffffffff81000104,
				       0xffffffff8100010c,
				       0xffffffff81009000,
				       0xffffffff82000004,
				       0xffffffffc0003000,
				       0xffffffffc0800000,
				       UINT64_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		expect_at(addresses[i], "");
}

TEST(functions_are_listed_with_their_sizes)
{
	struct kallsyms *kallsyms = kallsyms_parse(listing, strstr(listing, "this") - listing);
	CLEANUP(buf_deinit) struct buf text = { 0 };
	struct kernel_symbol symbol;
	for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);)
		buf_printf(&text, "%s %x,", symbol.name, (unsigned)(symbol.end - symbol.start));
	EXPECT_TEXT(buf_string(&text), "startup_64 100,schedule f0,__do_sys_pause 100,"
				       "__ia32_sys_pause 100,__x64_sys_pause 100,"
				       "__memcpy d00,memcpy d00,");
	CU_ASSERT_FALSE(kallsyms_hidden(kallsyms));
	kallsyms_destroy(kallsyms);
}

TEST(hidden_addresses_name_nothing_but_still_list)
{
	const char text[] = "0000000000000000 T schedule\n0000000000000000 t pipe_read\n";
	struct kallsyms *kallsyms = kallsyms_parse(text, sizeof(text) - 1);
	struct kernel_symbol symbol;
	size_t position = 0;
	CU_ASSERT_TRUE(kallsyms_hidden(kallsyms));
	CU_ASSERT_FALSE(kallsyms_find(kallsyms, 0xffffffff81000110, &symbol));
	REQUIRE(kallsyms_next(kallsyms, &position, &symbol));
	EXPECT_TEXT(symbol.name, "schedule");
	kallsyms_destroy(kallsyms);
}
