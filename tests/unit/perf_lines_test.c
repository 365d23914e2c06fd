/* Single lines of perf's text: headers, payloads and frames. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "sources/perf/parse/frame.h"
#include "sources/perf/parse/header.h"
#include "sources/perf/parse/payload.h"
#include "tests/unit/test.h"

#define SHOWN(text) (int)slice_size(text), (text).start

static struct slice with_slack(struct buf *room, const char *text)
{
	buf_add_string(room, text);
	memset(buf_reserve(room, SIMD_SLACK), 0, SIMD_SLACK);
	return (struct slice){ room->data, room->data + room->size };
}

static void expect_header(const char *line, const char *expected)
{
	CLEANUP(buf_deinit) struct buf room = { 0 };
	struct perf_record record;
	struct slice rest;
	CU_ASSERT(header_parse(with_slack(&room, line), &record, &rest) != HEADER_NONE);
	AUTO_FREE char *found = xasprintf("%.*s|%d/%d|%d|%" PRIu64 "|%" PRIu64 "|%.*s",
					  SHOWN(record.comm), record.pid, record.tid, record.cpu,
					  record.time_ns, record.period, SHOWN(record.event));
	EXPECT_TEXT(found, expected);
}

/* `fields` has a bit for each of: padding, pid, CPU, misc, time of day, time, period, event. */
static void check_layout(const char *name, unsigned fields, int id_width)
{
	CLEANUP(buf_deinit) struct buf line = { 0 };
	buf_printf(&line, "%*s ", fields & 1 ? 16 : 0, name);
	if (fields & 2)
		buf_printf(&line, "%*d/%-*d ", id_width, 812, id_width, 907);
	else
		buf_printf(&line, "%*d ", id_width, 907);
	buf_add_string(&line, fields & 4 ? "[003] " : "");
	buf_add_string(&line, fields & 8 ? "K     " : "");
	buf_add_string(&line, fields & 16 ? "2024-05-06 07:08:09.101112 " : "");
	buf_add_string(&line, fields & 32 ? "   12.000345: " : "");
	buf_add_string(&line, fields & 64 ? "    250000 " : "");
	buf_add_string(&line, fields & 128 ? "cycles:u: " : "");
	AUTO_FREE char *expected =
		xasprintf("%s|%d/907|%d|%s|%d|%s", name, fields & 2 ? 812 : PERF_NO_ID,
			  fields & 4 ? 3 : PERF_NO_ID, fields & 32 ? "12000345000" : "0",
			  fields & 64 ? 250000 : 0, fields & 128 ? "cycles:u" : "");
	expect_header(buf_string(&line), expected);
}

TEST(any_name_goes_with_any_field_set)
{
	static const char *const names[] = {
		"kiln",  "q 12 3.500: x", "[io] 3/4 [007]", "x",      "",    "mixer 1", "12", "K",
		"a: b:", "1 2.000000: x", "kworker/u8:2",   "1.5: x", "a U", ":-1",
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {

		for (unsigned fields = 0; fields < 256; fields++) {
			check_layout(names[i], fields, 5);
			check_layout(names[i], fields, 7);
		}
	}
}

TEST(rarer_headers_are_read)
{
	expect_header(":-1    -1/-1    [001]     5.000000001: sched:sched_switch: a: b",
		      ":-1|-1/-1|1|5000000001|0|sched:sched_switch");
	expect_header("a 1 2.5: 3 cs:", "a|-2/1|-2|2500000000|3|cs");
	expect_header("kiln 7 [-01] 1.000000: 18446744073709551615 cpu/event=0x3c/:",
		      "kiln|-2/7|-2|1000000000|18446744073709551615|cpu/event=0x3c/");
	expect_header("a name far past the limit 7 1.000000: cycles:",
		      "a name far past the limit|-2/7|-2|1000000000|0|cycles");
	expect_header("kiln  4401 ftrace:print: at 12.000001: x",
		      "kiln|-2/4401|-2|0|0|ftrace:print");
	expect_header("cpu-clock: ", "|-2/-2|-2|0|0|cpu-clock");
	expect_header("              12      55d0c0002210 fire", "12|-2/-2|-2|0|0|");
}

static void expect_payload(const char *event, const char *text, const char *expected)
{
	struct perf_payload payload = { .next.name = slice_of(""), .state = '-' };
	REQUIRE(payload_parse(payload_kind(slice_of(event)), slice_of(text), &payload));
	AUTO_FREE char *found = xasprintf("%.*s|%d|%c|%.*s|%d|%" PRIu64, SHOWN(payload.task.name),
					  payload.task.tid, payload.state, SHOWN(payload.next.name),
					  payload.next.tid, payload.delay_ns);
	EXPECT_TEXT(found, expected);
}

TEST(switches_are_read_in_every_dialect)
{
	const char *event = "sched:sched_switch";
	expect_payload(event,
		       " prev_comm=a prev_pid=1 prev_pid=7 prev_prio=-1 prev_state=D|K ==> "
		       "next_comm= next_pid=2 next_pid=8 next_prio=120",
		       "a prev_pid=1|7|D| next_pid=2|8|0");
	expect_payload(
		event,
		" prev_comm= prev_pid=7 prev_prio=120 prev_state=R+ ==> next_comm=b next_pid=0 "
		"next_prio=120 ffffffff81000000 __schedule ([kernel.kallsyms])",
		"|7|R|b|0|0");
	expect_payload(event,
		       " [FAILED TO PARSE] prev_comm=a prev_pid=7 prev_prio=120 prev_state=0x80 "
		       "next_comm=b next_pid=8 next_prio=120",
		       "a|7|I|b|8|0");
	expect_payload(event, " io w:1 2:21106 [120] S ==> b:1 [2]:8 [4294967295]",
		       "io w:1 2|21106|S|b:1 [2]|8|0");
	expect_payload("sched_switch", " kworker/0:1:7 [120] W ==> :8 [-1]",
		       "kworker/0:1|7|I||8|0");
}

TEST(wakes_are_read_in_every_dialect)
{
	static const char *const payloads[] = {
		" comm=a pid=3 b:4 pid=7 prio=120 target_cpu=001",
		" comm=a pid=3 b:4 pid=7 prio=120 success=1 target_cpu=001",
		" a pid=3 b:4:7 [120] CPU:001",
		" a pid=3 b:4:7 [120] success=1 CPU:001",
		" a pid=3 b:4:7 [120]<CANT FIND FIELD success> CPU:001",
	};
	for (size_t i = 0; i < ARRAY_SIZE(payloads); i++)
		expect_payload("sched:sched_wakeup", payloads[i], "a pid=3 b:4|7|-||0|0");
	expect_payload("sched:sched_stat_blocked", " comm=a delay=1 pid=7 delay=5000000000 [ns]",
		       "a delay=1|7|-||0|5000000000");
}

TEST(events_are_known_by_name)
{
	EXPECT_NUMBER(payload_kind(slice_of("cpu_core/cycles/P")), PERF_CPU_SAMPLE);
	EXPECT_NUMBER(payload_kind(slice_of("cpu-clock/freq=99/")), PERF_CPU_SAMPLE);
	EXPECT_NUMBER(payload_kind(slice_of("task-clock:u")), PERF_CPU_SAMPLE);
	EXPECT_NUMBER(payload_kind(slice_of("stalled-cycles-frontend")), PERF_OTHER);
	EXPECT_NUMBER(payload_kind(slice_of("sched:sched_wakeup_new")), PERF_WAKEUP_NEW);
	EXPECT_NUMBER(payload_kind(slice_of("sched:sched_stat_runtime")), PERF_OTHER);
}

TEST(symbols_and_modules_both_hold_parentheses)
{
	static const char *const examples[][2] = {
		{ " f(int)+0x1c (/opt/a (copy)/kiln (deleted))\r", "f(int)|/opt/a (copy)/kiln" },
		{ " f (/opt/a(b/kiln)", "f|/opt/a(b/kiln" },
		{ " f (/opt/a)b/kiln+0x1f00)", "f|/opt/a)b/kiln" },
		{ " Lshop/Till;.ring([B (/tmp/perf-1.map)", "Lshop/Till;.ring([B|/tmp/perf-1.map" },
		{ " JS:* (/srv/a.js) (/tmp/perf-1.map)", "JS:* (/srv/a.js)|/tmp/perf-1.map" },
		{ " f(int)", "f(int)|" },
		{ " f+0x4 (inlined)", "f|" },
		{ "  (/opt/kiln)", "|/opt/kiln" },
		{ " [unknown] ([unknown])", "|" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct perf_frame frame;
		frame_parse(slice_of(examples[i][0]), &frame);
		AUTO_FREE char *found =
			xasprintf("%.*s|%.*s", SHOWN(frame.symbol), SHOWN(frame.module));
		EXPECT_TEXT(found, examples[i][1]);
	}
}

TEST(vector_tests_agree_with_plain_ones)
{
	uint64_t seed = 1;
	for (int round = 0; round < 1000; round++) {
		char bytes[16];
		uint64_t tops = 0, digits = 0;
		for (size_t i = 0; i < sizeof(bytes); i++) {
			bytes[i] = (char)(1 + test_random(&seed, 255));
			tops |= (uint64_t)((unsigned char)bytes[i] >> 7) << i;
			digits |= (uint64_t)(strchr("0123456789abcdef", bytes[i]) != NULL) << i;
		}
		REQUIRE(top_bits(load16(bytes)) == tops &&
			top_bits_portable(load16(bytes)) == tops);
		EXPECT_NUMBER(find_hex16(bytes), digits);
	}
}
