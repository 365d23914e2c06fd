#include "sources/folded/source.h"
#include "sources/lines.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "tests/unit/test.h"

/* Reads `text`, and expects these lines and then the notes, or this error. */
static void expect_read(const char *text, const char *expected)
{
	struct error err;
	struct input *input = input_open_memory(text, strlen(text), "in", &err);
	REQUIRE(input);
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(buf_deinit) struct buf out = { 0 };
	AUTO_FREE char *note = NULL;
	if (folded_source.read_stacks(input, NULL, &profile, &note, &err)) {
		EXPECT_CONTAINS(err.message, expected);
	} else {
		for (uint32_t i = 0; i < profile_line_count(&profile); i++) {
			struct profile_line line = profile_line(&profile, i);
			for (size_t j = 0; j < line.count; j++)
				buf_printf(&out, "<%s>", profile_frame(&profile, line.frames[j]));
			buf_printf(&out, "=%g ", line.value);
		}
		buf_add_string(&out, note ? note : "");
		EXPECT_TEXT(buf_string(&out), expected);
	}
	input_close(input);
}

static int detect(const char *text)
{
	struct error err;
	struct input *input = input_open_memory(text, strlen(text), "in", &err);
	REQUIRE(input);
	int folded = folded_source.recognize(input, &err);
	input_close(input);
	return folded;
}

TEST(equal_stacks_add_up)
{
	expect_read("a;b 1\na 2\na;b 0.5\na;c 0\na;f (x.py:3) 1e3\n",
		    "<a><b>=1.5 <a>=2 <a><f (x.py:3)>=1000 ");
}

TEST(the_way_a_file_was_saved_changes_nothing)
{
	static const char *const files[] = {
		"a;b 1\r\nc 2\r\n",
		"a;b 1\rc 2\r",
		"\ufeffa;b 1\nc 2",
		" a;b\t1 \nc   2\n",
		"\n# made by 3\na;b 1\n\nc 2\n\x1a",
	};
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		expect_read(files[i], "<a><b>=1 <c>=2 ");
		EXPECT_NUMBER(detect(files[i]), 1);
	}
}

TEST(a_title_is_skipped_even_if_it_ends_in_a_number)
{
	expect_read("Profile of 2025\nMade on 2025-01-02\n\na;b 1\n",
		    "<a><b>=1 in: skipped 2 lines with no stack and value, from line 1");
	expect_read("Web Content 5\nWeb Content;b 1\n", "<Web Content><b>=1 <Web Content>=5 ");
	expect_read("Web Content 5\n", "<Web Content>=5 ");
}

TEST(a_doubtful_value_is_refused_with_its_line)
{
	expect_read("a;b 1\r\na;c 1,234\r\n", "in:2: '1,234' is not a value");
	expect_read("a;b -4\n", "in:1: '-4' is not a value");
	expect_read("a;b 1e400\n", "in:1: '1e400' is not a value");
	expect_read("words\n", "in: no folded lines");
}

TEST(of_two_columns_the_second_counts)
{
	expect_read("a 7 8\na;b 1 2\na;b 3 4\n",
		    "<a><b>=6 <a>=8 in: every line has two values, and only the second is used");
	expect_read("a;worker 1 2\na;b 4\n", "<a><worker 1>=2 <a><b>=4 ");
}

TEST(a_line_may_be_long_but_not_endless)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	while (text.size < 200000)
		buf_add_string(&text, ";;;;;;;;");
	buf_add_string(&text, "a 1");
	EXPECT_NUMBER(detect(buf_string(&text)), 1);
	expect_read(buf_string(&text), "<a>=1 ");
	memset(buf_reserve(&text, LINE_SIZE_LIMIT), 'x', LINE_SIZE_LIMIT);
	text.size += LINE_SIZE_LIMIT;
	expect_read(buf_string(&text), "in:1: a line is longer than 16 MB");
}

TEST(perf_text_is_not_taken_for_folded_lines)
{
	EXPECT_NUMBER(detect("a;b 7 [000] 1.000100: sched:sched_waking: a:7 [120] CPU 1\n"), 0);
	EXPECT_NUMBER(detect("just words\n"), 0);
	EXPECT_NUMBER(detect(""), 0);
}
