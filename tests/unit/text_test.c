#include "base/text.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "tests/unit/test.h"

enum {
	REFUSED = 424242
};

static uint64_t duration(const char *text)
{
	uint64_t ns;
	return text_to_duration(text, NS_PER_S, &ns) ? ns : REFUSED;
}

static uint64_t size(const char *text)
{
	uint64_t bytes;
	return text_to_size(text, &bytes) ? bytes : REFUSED;
}

TEST(durations_are_read_exactly)
{
	EXPECT_NUMBER(duration("1.5"), 1500000000);
	EXPECT_NUMBER(duration(".25ms"), 250000);
	EXPECT_NUMBER(duration("2."), 2000000000);
	EXPECT_NUMBER(duration("0.1m"), 6000000000);
	EXPECT_NUMBER(duration("250us"), 250000);
	EXPECT_NUMBER(duration("12345678.123456789999"), 12345678123456789);
	EXPECT_NUMBER(duration("18446744073709551615ns"), UINT64_MAX);
	const char *bad[] = {
		"", ".", "ms", "-1", "1.2.3", "1..", "1e3", "1 s", "5x", "18446744074"
	};
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_NUMBER(duration(bad[i]), REFUSED);
}

TEST(sizes_and_counts_are_read_whole_or_not_at_all)
{
	EXPECT_NUMBER(size("4096"), 4096);
	EXPECT_NUMBER(size("64k"), 65536);
	EXPECT_NUMBER(size("1.5MiB"), 3 << 19);
	EXPECT_NUMBER(size("2GB"), UINT64_C(2) << 30);
	EXPECT_NUMBER(size("2iB"), REFUSED);
	EXPECT_NUMBER(size("M"), REFUSED);
	uint64_t value;
	CU_ASSERT(text_to_u64("18446744073709551615", &value) && value == UINT64_MAX);
	CU_ASSERT_FALSE(text_to_u64("18446744073709551616", &value));
	CU_ASSERT_FALSE(text_to_u64("", &value));
	CU_ASSERT_FALSE(text_to_u64("12a", &value));
}

TEST(amounts_print_with_three_figures)
{
	EXPECT_TEXT(text_duration(0).text, "0 ns");
	EXPECT_TEXT(text_duration(340123).text, "340 us");
	EXPECT_TEXT(text_duration(999600).text, "1.00 ms");
	EXPECT_TEXT(text_duration(12940000000).text, "12.9 s");
	EXPECT_TEXT(text_duration(7200 * NS_PER_S).text, "7200 s");
	EXPECT_TEXT(text_bytes(1250000).text, "1.25 MB");
	EXPECT_TEXT(text_count(999).text, "999");
	EXPECT_TEXT(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void expect_escaped(void (*add)(struct buf *, const char *), const char *text,
			   const char *expected)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	add(&out, text);
	EXPECT_TEXT(buf_string(&out), expected);
}

TEST(names_stay_text_on_a_terminal)
{
	expect_escaped(text_add_terminal, "caf\u00e9 \U0001f600", "caf\u00e9 \U0001f600");
	expect_escaped(text_add_terminal, "\033[2J\n\x7f\xc2\x9b", "?[2J???");
	expect_escaped(text_add_terminal, "a\u202e|\u202c", "a?|?");
	/* An overlong form, a surrogate, and a character that the kernel cut at 15 bytes. */
	expect_escaped(text_add_terminal, "\xe0\x80\xaf|\xed\xa0\x80|\xe2\x82", "???|???|??");
}

TEST(names_stay_text_in_json_xml_and_commands)
{
	expect_escaped(text_add_json, "</script>\"\\\n\xff",
		       "\"\\u003c/script>\\\"\\\\\\u000a\\ufffd\"");
	expect_escaped(text_add_xml, "<a b='c'>&\"\x01", "&lt;a b=&#39;c&#39;&gt;&amp;&quot;?");
	expect_escaped(text_add_shell, "pool-1/a.b", "pool-1/a.b");
	expect_escaped(text_add_shell, "", "''");
	expect_escaped(text_add_shell, "it's $(x)", "'it'\\''s $(x)'");
	expect_escaped(text_add_shell, "a\n'", "$'a\\012\\047'");
}
