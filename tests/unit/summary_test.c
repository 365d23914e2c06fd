/* Each figure of a summary is in the JSON, or is one of its figures as a share of another. */
#include <regex.h>

#include "base/alloc.h"
#include "base/text.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_json.h"
#include "explain/render/screen.h"
#include "explain/render/sentences.h"
#include "tests/unit/history.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"
#include "trace/joins/joins.h"

/* The number of the first field of that name from `json` on. */
static double field(const char *json, const char *name)
{
	AUTO_FREE char *key = xasprintf("\"%s\":", name);
	const char *at = strstr(json, key);
	REQUIRE(at);
	return strtod(at + strlen(key), NULL);
}

/* Puts each `ns` of the list that starts at `list` into `figures`, as a share of the whole. */
static void add_shares(struct buf *figures, const char *list, const char *end, double whole_ns)
{
	for (const char *at = list; (at = strstr(at, "\"ns\":")) && at < end; at++)
		buf_printf(figures, "|%s|", screen_percent(field(at, "ns"), whole_ns).text);
}

static void derive_figures(struct buf *figures, const char *json)
{
	const char *answer = strstr(json, "\"answer\":"),
		   *functions = strstr(json, "\"functions\":");
	add_shares(figures, answer, strstr(answer, "\"idle\":"), field(json, "total_ns"));
	buf_printf(figures, "|%s|", text_duration((uint64_t)field(json, "duration_ns")).text);
	buf_printf(figures, "|%s|", text_duration((uint64_t)field(json, "total_ns")).text);
	if (!strstr(json, "\"running_ns\":"))
		return;
	buf_printf(figures, "|%s|", text_duration((uint64_t)field(json, "running_ns")).text);
	add_shares(figures, functions, strstr(json, "\"causes\":"), field(json, "sampled_ns"));
}

/* Returns how many figures the summary has. */
static unsigned expect_derivable(const struct explanation *explanation, const regex_t *figure)
{
	CLEANUP(buf_deinit) struct buf json = { 0 }, summary = { 0 }, figures = { 0 };
	explanation_json_add(&json, explanation);
	sentences_add_answer(&summary, explanation);
	derive_figures(&figures, buf_string(&json));
	unsigned count = 0;
	regmatch_t match;
	for (const char *at = buf_string(&summary); !regexec(figure, at, 1, &match, 0);
	     at += match.rm_eo, count++) {
		AUTO_FREE char *text =
			xasprintf("|%.*s|", match.rm_eo - match.rm_so, at + match.rm_so);
		EXPECT_CONTAINS(buf_string(&figures), text);
	}
	return count;
}

TEST(every_figure_of_a_summary_can_be_derived_from_the_json)
{
	regex_t figure;
	REQUIRE(!regcomp(&figure, "[<>]?[0-9.]+(%| [num]?s\\b)", REG_EXTENDED));
	uint64_t seed = 13;
	unsigned count = 0;
	for (unsigned round = 0; round < 300; round++) {
		CLEANUP(history_deinit) struct history history = { 0 };
		history_invent(&history, &seed, 2 + round % 12, 300, round % 3 * 5);
		struct trace *trace = history_trace(&history);
		joins_apply(trace, JOIN_ALL);
		trace->command_thread = round % 2;
		struct explanation *explanation = explain_trace(
			trace, &(struct explain_options){ .keep_idle = round % 5 == 0 });
		count += expect_derivable(explanation, &figure);
		explanation_destroy(explanation);
		trace_destroy(trace);
	}
	regfree(&figure);
	CU_ASSERT(count > 400);
}

/* The disk explains 90 ms of the 100 that were waited, but only 60 of them behind the lock. */
TEST(a_share_is_that_of_what_its_sentence_says)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t holder = story_thread(&story, "holder", 0), waiters[2];
	story_stop(&story, holder, 'D', "save|io_schedule");
	for (int i = 0; i < 2; i++)
		story_sleep(&story, waiters[i] = story_thread(&story, "waiter", holder),
			    "pthread_mutex_lock" FUTEX);
	story_pass(&story, 30);
	story_wake(&story, THREAD_IDLE, holder, BY_DISK);
	story_pass(&story, 5);
	for (int i = 0; i < 2; i++)
		story_wake(&story, holder, waiters[i], BY_UNLOCK);
	EXPECT_TEXT(story_causes(&story, (struct explain_options){ 0 }),
		    "disk holder 90, cpu holder 10");
	EXPECT_CONTAINS(story_text(&story), "waiting for the disk in save (60% of all waiting)");
}

TEST(a_short_wait_in_a_quiet_server_is_no_answer)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	uint32_t server = story_thread(&story, "server", 0);
	story_stop(&story, server, 'R', "");
	story_pass(&story, 4);
	story_resume(&story, server, THREAD_IDLE);
	story_pass(&story, 9);
	story_sleep(&story, server, "serve|__x64_sys_accept4");
	story_pass(&story, 3000);
	EXPECT_TEXT(story_causes(&story, (struct explain_options){ 0 }), "runqueue server 4");
	EXPECT_CONTAINS(story_text(&story), "Nothing stands out");
}

TEST(a_filter_that_leaves_nothing_is_named_and_blames_no_cpu)
{
	CLEANUP(story_deinit) struct story story = story_begin();
	story_thread(&story, "busy", 0);
	story_pass(&story, 100);
	CLEANUP(filter_deinit) struct filter filter = { 0 };
	story_causes(&story, (struct explain_options){ 0 });
	EXPECT_CONTAINS(story_text(&story), "The time went on the CPU");
	vec_push(&filter.matches, "fsync");
	story_causes(&story, (struct explain_options){ .filter = &filter });
	EXPECT_CONTAINS(story_text(&story),
			"No wait passes the filters. This covers only --match fsync.");
}
