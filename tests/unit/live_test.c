#include "base/alloc.h"
#include "collectors/common/features.h"
#include "collectors/common/live.h"
#include "collectors/funclatency/histogram.h"
#include "collectors/funclatency/kernel_functions.h"
#include "tests/unit/test.h"

static bool matches(const char *text, bool is_regexp, const char *name)
{
	CLEANUP(pattern_deinit) struct pattern pattern;
	struct error err;
	REQUIRE(!pattern_parse(&pattern, text, is_regexp, &err));
	return pattern_matches(&pattern, name);
}

TEST(a_wildcard_is_anchored_and_a_regexp_is_not)
{
	CU_ASSERT(matches("vfs_*", false, "vfs_read"));
	CU_ASSERT(!matches("vfs_*", false, "__vfs_read"));
	CU_ASSERT(!matches("vfs_read", false, "vfs_readv"));
	CU_ASSERT(matches("fs_re", true, "vfs_readv"));
	CU_ASSERT(matches("^ext\\d_\\w+$", true, "ext4_sync"));
	CU_ASSERT(!matches("^ext\\d_", true, "extd_sync"));
	CU_ASSERT(matches("^ext[[:digit:]]_", true, "ext4_sync"));
	CU_ASSERT(matches("app:list::operator[]", false, "list::operator[]"));
	CU_ASSERT(matches("app:db::name[abi:cxx11]", false, "db::name[abi:cxx11]"));
}

static const char kallsyms_text[] = "ffffffff81000000 T __do_sys_sync\n"
				    "ffffffff81000000 T __x64_sys_sync\n"
				    "ffffffff81000100 t show\n"
				    "ffffffff81000200 t show\n"
				    "ffffffff81000300 t flush.isra.0\n"
				    "ffffffff81000400 t flush.part.0\n"
				    "ffffffff81000500 t flush.cold\n"
				    "ffffffff81000600 T _etext\n";

static void find(struct functions *functions, const char *text)
{
	CLEANUP(pattern_deinit) struct pattern pattern;
	struct error err;
	struct kallsyms *kallsyms = kallsyms_parse(kallsyms_text, strlen(kallsyms_text));
	REQUIRE(!pattern_parse(&pattern, text, false, &err));
	functions_deinit(functions);
	kernel_functions_match(functions, &pattern, kallsyms);
	kallsyms_destroy(kallsyms);
}

TEST(each_kernel_function_is_found_once)
{
	CLEANUP(functions_deinit) struct functions functions = FUNCTIONS_INIT;
	find(&functions, "*_sys_sync");
	REQUIRE(functions.list.count == 1);
	find(&functions, "__x64_sys_sync");
	REQUIRE(functions.list.count == 1 && functions.list.items[0].aliases.count == 2);
	EXPECT_TEXT(functions.list.items[0].name, "__x64_sys_sync");
	CU_ASSERT(functions.list.items[0].aliases.items[0].unique);

	find(&functions, "show");
	REQUIRE(functions.list.count == 2);
	CU_ASSERT(!functions.list.items[0].aliases.items[0].unique);

	find(&functions, "flush");
	REQUIRE(functions.list.count == 1);
	EXPECT_TEXT(functions.list.items[0].name, "flush.isra.0");
}

TEST(a_histogram_has_bccs_rows)
{
	CLEANUP(buf_deinit) struct buf out = { 0 };
	struct latency_histogram histogram = { .buckets = { [1] = 30, [3] = 10 } };
	histogram_print(&out, &histogram, "usecs");
	EXPECT_TEXT(
		buf_string(&out),
		"     usecs               : count     distribution\n"
		"         0 -> 1          : 0        |                                        |\n"
		"         2 -> 3          : 30       |****************************************|\n"
		"         4 -> 7          : 0        |                                        |\n"
		"         8 -> 15         : 10       |*************                           |\n");

	histogram.buckets[32] = 15;
	histogram_print(&out, &histogram, "nsecs");
	EXPECT_CONTAINS(
		buf_string(&out),
		"\n               nsecs                         : count     distribution\n");
	EXPECT_CONTAINS(
		buf_string(&out),
		"\n          4294967296 -> 8589934591           : 15       |**********          |\n");
}

TEST(kernel_options_fit_the_version)
{
	EXPECT_CONTAINS(feature_preemptirq_options("4.18.0-553.el8", true), "CONFIG_DEBUG_PREEMPT");
	EXPECT_TEXT(feature_preemptirq_options("5.4.0-150", false), "CONFIG_PREEMPTIRQ_EVENTS=y");
	EXPECT_CONTAINS(feature_preemptirq_options("5.10.0", false), "CONFIG_IRQSOFF_TRACER=y");
	EXPECT_CONTAINS(feature_preemptirq_options("6.1.0-rt", true), "CONFIG_PREEMPT_TRACER=y");
}

TEST(a_threads_name_cannot_steer_a_terminal)
{
	EXPECT_TEXT(live_thread_name("a\033[2J\nb").text, "a?[2J?b");
	EXPECT_TEXT(live_thread_name("0123456789abcdefXYZ").text, "0123456789abcdef");
}
