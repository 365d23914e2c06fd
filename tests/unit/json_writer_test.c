#include <math.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "tests/unit/test.h"

TEST(json_gets_commas_between_values_and_nowhere_else)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	json_begin_object(&out, NULL);
	json_begin_array(&out, "empty");
	json_end_array(&out);
	json_begin_array(&out, "items");
	json_string(&out, NULL, "ends with [");
	json_begin_object(&out, NULL);
	json_end_object(&out);
	json_bool(&out, NULL, true);
	json_end_array(&out);
	json_string(&out, "none", NULL);
	json_end_object(&out);
	EXPECT_TEXT(buf_string(&out),
		    "{\"empty\":[],\"items\":[\"ends with [\",{},true],\"none\":null}");
}

TEST(json_numbers_are_exact_and_always_valid)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	json_uint(&out, NULL, UINT64_MAX);
	json_int(&out, NULL, INT64_MIN);
	json_double(&out, NULL, 0.25);
	json_double(&out, NULL, INFINITY);
	json_double(&out, NULL, NAN);
	json_thousandths(&out, NULL, 12007);
	EXPECT_TEXT(buf_string(&out),
		    "18446744073709551615,-9223372036854775808,0.25,null,null,12.007");
}

TEST(json_keys_are_escaped_like_strings)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	json_string(&out, "a\"b", "</script>\n");
	EXPECT_TEXT(buf_string(&out), "\"a\\\"b\":\"\\u003c/script>\\u000a\"");
}

TEST(json_breaks_lines_after_the_comma_and_makes_json_lines)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	for (int line = 0; line < 2; line++) {
		json_begin_object(&out, NULL);
		json_break_line(&out);
		json_uint(&out, "a", 1);
		json_break_line(&out);
		json_raw(&out, NULL, "\"b\":2");
		json_end_object(&out);
		buf_add_char(&out, '\n');
	}
	EXPECT_TEXT(buf_string(&out), "{\n\"a\":1,\n\"b\":2}\n{\n\"a\":1,\n\"b\":2}\n");
}
