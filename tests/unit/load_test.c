/* Which source reads an input, and what a verb gets from it. */
#include "sources/load.h"

#include "base/alloc.h"
#include "tests/unit/test.h"

static const struct load_options options = { .threads = 1 };

TEST(the_kind_of_an_input_is_told_from_its_content)
{
	static const struct {
		const char *path, *holds;
		bool has_events;
	} inputs[] = {
		{ "testdata/captures/relay-v1.data", "a capture", true },
		{ "testdata/chains/fork.txt", "perf's samples", true },
		{ "testdata/tools/ftrace.txt.gz", "ftrace's text", true },
		{ "testdata/tools/bpftrace.txt", "bpftrace's stacks", false },
		{ "testdata/tools/bcc.txt", "a bcc tool's stacks", false },
		{ "testdata/chains/fork.wall.folded", "folded lines", false },
	};
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		struct error err;
		CLEANUP(loaded_deinit) struct loaded loaded;
		REQUIRE(load_any(&loaded, inputs[i].path, &options, &err) == 0);
		EXPECT_TEXT(loaded.name, inputs[i].path);
		EXPECT_TEXT(loaded.holds, inputs[i].holds);
		EXPECT_NUMBER(loaded.trace && loaded.trace->switches, inputs[i].has_events);
		EXPECT_NUMBER(loaded.profile.total > 0, !inputs[i].has_events);
	}
}

static void expect_no_trace(const char *text, const char *message)
{
	struct error err;
	struct input *input = input_open_memory(text, strlen(text), "in", &err);
	REQUIRE(input);
	REQUIRE(!load_trace_from(input, &options, &err));
	EXPECT_CONTAINS(err.message, message);
	input_close(input);
}

TEST(an_input_without_events_gives_no_trace)
{
	expect_no_trace("", "in is empty");
	expect_no_trace("main;work 12\n", "line 1 is: main;work 12");
	expect_no_trace("just words\n", "line 1 is: just words");
}
