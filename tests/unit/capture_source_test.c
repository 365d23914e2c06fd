/* Captures written record by record, and the lines that they give. */
#include <sys/mman.h>

#include "base/alloc.h"
#include "capture/writer.h"
#include "sources/load.h"
#include "tests/unit/history.h"
#include "tests/unit/test.h"

#define RECORD(kind, time, ...)                                                                    \
	{                                                                                          \
		.type = CAPTURE_##kind, .time_ns = (time), __VA_ARGS__                             \
	}
#define NAMES(...)                                                                                 \
	(const struct capture_name[])                                                              \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}
#define FRAMES(...)                                                                                \
	(const uint32_t[])                                                                         \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}

enum {
	CLIENT = 1,
	SERVER
};
enum {
	IN_READ = 1,
	CUT_SHORT,
	KERNEL_SLEEP,
	KERNEL_TIMER
};

/* The client is a target, asleep from the start at 1000. The server is only named. */
static const struct capture_record opening[] = {
	RECORD(NAMES, 0,
	       .names = { 1, false, 2,
			  NAMES({ "read", .source = "io.h:3" }, { "main", .source = "" }) }),
	RECORD(NAMES, 0, .names = { 2, true, 1, NAMES({ "[app+0x40]", .source = "" }) }),
	RECORD(NAMES, 0, .names = { 3, false, 1, NAMES({ "bpf_prog_1", .source = "" }) }),
	RECORD(NAMES, 0, .names = { 4, false, 1, NAMES({ "pipe_read", .source = "" }) }),
	RECORD(NAMES, 0, .names = { 5, false, 1, NAMES({ "sysvec_timer", .source = "" }) }),
	RECORD(INFO, 0, .info = { "", "box", "", "", "", 1000, 77, 1, 0, 0 }),
	RECORD(FILE, 0, .file = { .id = 1, .path = "app" }),
	RECORD(FILE, 0, .file = { .id = 2, .kind = CAPTURE_FILE_KERNEL, .path = "" }),
	RECORD(FRAME, 0, .frame = { 1, 1, 0x10, 0 }),
	RECORD(FRAME, 0, .frame = { 2, 1, 0x40, 0 }),
	RECORD(FRAME, 0, .frame = { 3, 2, 0x50, 0 }),
	RECORD(FRAME, 0, .frame = { 4, 2, 0x60, 0 }),
	RECORD(FRAME, 0, .frame = { 5, 2, 0x70, 0 }),
	RECORD(STACK, 0, .stack = { IN_READ, false, 1, FRAMES(1) }),
	RECORD(STACK, 0, .stack = { CUT_SHORT, true, 1, FRAMES(2) }),
	RECORD(STACK, 0, .stack = { KERNEL_SLEEP, false, 2, FRAMES(3, 4) }),
	RECORD(STACK, 0, .stack = { KERNEL_TIMER, false, 1, FRAMES(5) }),
	RECORD(STRING, 0, .string = { 1, "client" }),
	RECORD(STRING, 0, .string = { 2, "server" }),
	RECORD(THREAD, 1000,
	       .thread = { CLIENT, 10, 10, 0, 1, CAPTURE_TARGET, CAPTURE_COMMAND_THREAD, 0, 0 }),
	RECORD(THREAD, 1000, .thread = { SERVER, 0, 0, 0, 2, CAPTURE_NAMED, 0, 0, 0 }),
	RECORD(SWITCH, 1000,
	       .sched_switch = { 0,
				 CAPTURE_PAST,
				 CLIENT,
				 0,
				 'S',
				 { KERNEL_SLEEP, IN_READ, 0 },
				 0,
				 0 }),
};

#define ASLEEP "client;main;read:io.h:3;pipe_read;"

static struct trace *load(const struct capture_record *records, size_t count)
{
	struct error err;
	int fd = memfd_create("capture", MFD_CLOEXEC);
	struct capture_writer *writer = capture_writer_create(fd, "story", true, &err);
	REQUIRE(writer);
	for (size_t i = 0; i < ARRAY_SIZE(opening); i++)
		REQUIRE(capture_write(writer, &opening[i], &err) == 0);
	for (size_t i = 0; i < count; i++)
		REQUIRE(capture_write(writer, &records[i], &err) == 0);
	REQUIRE(capture_flush(writer, &err) == 0);
	capture_writer_destroy(writer);

	REQUIRE(lseek(fd, 0, SEEK_SET) == 0);
	struct input *input = input_open_fd(fd, "story", &err);
	REQUIRE(input);
	struct trace *trace = load_trace_from(input, &(struct load_options){ 0 }, &err);
	input_close(input);
	REQUIRE(trace);
	return trace;
}

static void expect_lines(const struct trace *trace, struct chain_options options,
			 const char *expected)
{
	AUTO_FREE char *lines = history_folded(trace, &options);
	EXPECT_TEXT(lines, expected);
}

TEST(a_thread_asleep_throughout_shows_with_its_stack)
{
	const struct capture_record records[] = { RECORD(END, 1500, .end = { 0 }) };
	struct trace *trace = load(records, ARRAY_SIZE(records));
	expect_lines(trace, (struct chain_options){ 0 }, ASLEEP "[never woken] 500\n");
	EXPECT_TEXT(trace->host, "box");
	EXPECT_NUMBER(trace->start_realtime_ns, 77);
	EXPECT_NUMBER(trace->command_thread, CLIENT);
	EXPECT_NUMBER(trace->untraced_ns + trace->notes.count, 0);
	trace_destroy(trace);
}

TEST(a_followed_waker_explains_with_its_past_and_has_no_lines_of_its_own)
{
	const struct capture_record records[] = {
		RECORD(THREAD, 1400, .thread = { SERVER, 0, 0, 0, 2, CAPTURE_FOLLOWED, 0, 0, 0 }),
		RECORD(SWITCH, 1100,
		       .sched_switch = { 0,
					 CAPTURE_PAST,
					 SERVER,
					 0,
					 'D',
					 { 0, CUT_SHORT, 0 },
					 0,
					 0 }),
		RECORD(WAKE, 1300,
		       .wake = { 0, CAPTURE_PAST, CLIENT, SERVER, { KERNEL_TIMER, 0, 0 } }),
		RECORD(SWITCH, 1330,
		       .sched_switch = { 0, CAPTURE_PAST, 0, SERVER, 'R', { 0, 0, 0 }, 0, 0 }),
		RECORD(SAMPLE, 1400, .sample = { 0, SERVER, { 0, IN_READ, 0 } }),
		RECORD(WAKE, 1400, .wake = { 0, 0, SERVER, CLIENT, { 0, 0, 0 } }),
		RECORD(END, 1405, .end = { 0 }),
	};
	struct trace *trace = load(records, ARRAY_SIZE(records));
	expect_lines(trace, (struct chain_options){ .view = VIEW_WALL },
		     ASLEEP "--;server;--;[runnable] 30\n" ASLEEP
			    "--;server;--;[truncated];[app+0x40];--;sysvec_timer;[irq] 200\n" ASLEEP
			    "--;server;--;[untraced] 100\n" ASLEEP
			    "--;server;--;main;read:io.h:3;[running] 70\n" ASLEEP "[runnable] 5\n");
	trace_destroy(trace);
}

TEST(a_span_across_lost_events_is_untraced)
{
	const struct capture_record records[] = {
		RECORD(LOST, 1200, .lost = { 0, 3 }),
		RECORD(LOST, 1300, .lost = { CLIENT, 0 }),
		RECORD(SWITCH, 1300,
		       .sched_switch = { 0, 0, CLIENT, 0, 'S', { 0, CUT_SHORT, 0 }, 0, 0 }),
		RECORD(WAKE, 1350,
		       .wake = { 0, CAPTURE_WAKER_UNKNOWN, SERVER, CLIENT, { 0, 0, 0 } }),
		RECORD(SWITCH, 1350,
		       .sched_switch = { 0, 0, CLIENT, 0, 'S', { 0, IN_READ, 0 }, 0, 0 }),
		RECORD(END, 1500, .end = { .lost_events = 3 }),
	};
	struct trace *trace = load(records, ARRAY_SIZE(records));
	expect_lines(trace, (struct chain_options){ 0 },
		     "client;[truncated];[app+0x40];[waker unknown] 50\n"
		     "client;main;read:io.h:3;[never woken] 150\n");
	EXPECT_NUMBER(trace->lost_events, 3);
	EXPECT_NUMBER(trace->untraced_ns, 300);
	struct trace_quality quality = trace_quality(trace);
	EXPECT_NUMBER(quality.asleep_ns, 200);
	EXPECT_NUMBER(quality.whole_ns, 150);
	EXPECT_NUMBER(quality.frames, 3);
	EXPECT_NUMBER(quality.unnamed_frames, 1);
	trace_destroy(trace);
}

TEST(in_a_cut_capture_any_thread_may_have_lost_the_events)
{
	const struct capture_record records[] = { RECORD(LOST, 1200, .lost = { 0, 1 }) };
	struct trace *trace = load(records, ARRAY_SIZE(records));
	expect_lines(trace, (struct chain_options){ 0 }, "");
	EXPECT_NUMBER(trace->untraced_ns, 200);
	REQUIRE(trace->notes.count == 1);
	EXPECT_CONTAINS(trace->notes.items[0], "no end mark");
	trace_destroy(trace);
}
