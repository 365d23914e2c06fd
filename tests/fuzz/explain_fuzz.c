/*
 * A capture with any mixture of events, holders, limits, processes and sockets, explained and
 * printed. Nothing may loop or crash, and the causes must add up.
 */
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "capture/writer.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_json.h"
#include "explain/render/explanation_text.h"
#include "sources/load.h"

enum {
	IDS = 8 /* of each kind of definition */
};

enum {
	HAS_GOROUTINES = 16 /* in the first byte */
};

static const char *const functions[IDS] = { "futex_wait",     "ep_poll",        "do_nanosleep",
					    "do_wait",        "sigsuspend",     "complete_signal",
					    "hrtimer_wakeup", "__x64_sys_flock" };

/* These are for a capture with goroutines. */
static const char *const go_functions[IDS] = { "runtime.netpollblock", "runtime.netpoll",
					       "runtime.schedule",     "runtime.runOneTimer",
					       "ep_poll_callback",     "do_exit",
					       "zap_other_threads",    "runtime.gopark" };

static void put(struct capture_writer *writer, struct capture_record record)
{
	struct error err;
	if (capture_write(writer, &record, &err))
		abort();
}

static void define(struct capture_writer *writer, unsigned bits)
{
	for (uint32_t id = 1; id <= IDS; id++)
		put(writer, (struct capture_record){
				    CAPTURE_NAMES,
				    .names = { id, false, 1,
					       &(struct capture_name){
						       (bits & HAS_GOROUTINES ? go_functions
									      : functions)[id - 1],
						       .source = "" } } });
	put(writer,
	    (struct capture_record){
		    CAPTURE_INFO,
		    .info = { "", "", "", "", "", NS_PER_S, 0, 2, 199,
			      (bits & CAPTURE_OF_COMMAND) |
				      (bits & HAS_GOROUTINES ? CAPTURE_HAS_GOROUTINES : 0) } });
	put(writer, (struct capture_record){ CAPTURE_FILE,
					     .file = { 1, CAPTURE_FILE_KERNEL, .path = "" } });
	for (uint32_t id = 1; id <= IDS; id++) {
		put(writer,
		    (struct capture_record){ CAPTURE_STRING, .string = { id, functions[id - 1] } });
		put(writer, (struct capture_record){ CAPTURE_FRAME, .frame = { id, 1, id, 0 } });
		put(writer,
		    (struct capture_record){ CAPTURE_STACK, .stack = { id, false, 1, &id } });
		put(writer,
		    (struct capture_record){ CAPTURE_OBJECT,
					     .object = { id, id % 5, id % 5 ? "0x40" : "/lock" } });
		put(writer, (struct capture_record){
				    CAPTURE_CGROUP,
				    .cgroup = { id, "/", .quota_ns = id % 2, .reads = id / 4 } });
		put(writer,
		    (struct capture_record){ CAPTURE_PROCESS,
					     .process = { id, id, id - 1, .program = id } });
		put(writer, (struct capture_record){
				    CAPTURE_THREAD, NS_PER_S,
				    .thread = { id, id, id, id - 1, id, CAPTURE_TARGET,
						id == 1 ? CAPTURE_COMMAND_THREAD : 0, id, 0 } });
		put(writer,
		    (struct capture_record){
			    CAPTURE_SOCKET,
			    .socket = { id, id < 3 ? id % 2 * CAPTURE_LISTENING : CAPTURE_ACCEPTED,
					id, "::", "::1", 80, .peer_port = id } });
	}
}

/* Makes a record from four ids, and bits for all else. */
static struct capture_record invent(unsigned what, uint64_t time_ns, const uint32_t *ids,
				    unsigned bits)
{
	uint32_t a = ids[0], b = ids[1], c = ids[2], d = ids[3], b_or_none = bits & 64 ? 0 : b;
	switch (what) {
	case 0:
		return (struct capture_record){
			CAPTURE_PROCESS, .process = { a, b, c, d, d, bits % 4, bits / 4 % 4, ids }
		};
	case 1:
		return (struct capture_record){ CAPTURE_THREAD, time_ns,
						.thread = { a, b, c, 0, d, bits % 3, bits / 4 % 8,
							    b, 0 } };
	case 2:
		return (struct capture_record){ CAPTURE_HOLDER,
						.holder = { a, b, bits & 1 ? c : 0 } };
	case 3:
		return (struct capture_record){ CAPTURE_HELD_WAIT, time_ns,
						.held_wait = { a, b, c, bits & 1 } };
	case 4:
		return (struct capture_record){ CAPTURE_THROTTLE, time_ns,
						.throttle = {
							a, b, time_ns - c * NS_PER_MS,
							bits & 1 ? 0 : time_ns - d * NS_PER_MS } };
	case 5:
		return (struct capture_record){ CAPTURE_TITLE, time_ns, .title = { a, b_or_none } };
	case 6:
		return (struct capture_record){ CAPTURE_TURN, time_ns, .turn = { bits & 1, a } };
	case 7:
		return (struct capture_record){ CAPTURE_SAMPLE, time_ns,
						.sample = { bits & 1, a, { b, 0, 0 } } };
	case 8:
		return (struct capture_record){ CAPTURE_SOCKET,
						.socket = { a | (bits & 1) << 31, bits / 2 % 3, b,
							    "/run", "/run", .peer_pid = c } };
	case 9:
	case 12:
		return (struct capture_record){ CAPTURE_SOCKET_EVENT, time_ns,
						.socket_event = { a, bits % 6, b, c - 1, bits / 16,
								  d } };
	case 13:
		return (struct capture_record){ CAPTURE_GOROUTINE, time_ns,
						.goroutine = { b, bits % 5, a, bits & 1, c, d,
							       bits / 32 == 7 ? CAPTURE_PAST
									      : 0 } };
	case 10 ... 11:
		return (struct capture_record){
			CAPTURE_WAKE, time_ns,
			.wake = { bits & 1, bits / 2 % 8, b_or_none, a, { c, 0, 0 } }
		};
	default:
		return (struct capture_record){ CAPTURE_SWITCH, time_ns,
						.sched_switch = { bits & 1,
								  bits & CAPTURE_DID_IO,
								  bits & 128 ? 0 : a,
								  b_or_none,
								  "SSSSDRRX"
								  [bits / 2 % 4 + what % 2 * 4],
								  { c, 0, 0 },
								  d,
								  bits & 16 ? b : 0 } };
	}
}

static void write_capture(int fd, struct cursor cursor, unsigned bits)
{
	struct error err;
	struct capture_writer *writer = capture_writer_create(fd, "fuzz", true, &err);
	define(writer, bits);
	uint64_t time_ns = NS_PER_S;
	while (cursor_left(&cursor) >= 4) {
		unsigned what = cursor_uint(&cursor, 1), packed = cursor_uint(&cursor, 2);
		uint32_t ids[4];
		for (size_t i = 0; i < ARRAY_SIZE(ids); i++, packed /= IDS)
			ids[i] = 1 + packed % IDS;
		time_ns += what / 16 < 8 ? 0 : (uint64_t)NS_PER_MS << (what / 16 - 8);
		put(writer, invent(what % 16, time_ns, ids, cursor_uint(&cursor, 1)));
	}
	put(writer, (struct capture_record){ CAPTURE_END, time_ns + NS_PER_MS, .end = { 0 } });
	capture_flush(writer, &err);
	capture_writer_destroy(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);
	unsigned bits = cursor_uint(&cursor, 1);
	int fd = memfd_create("capture", MFD_CLOEXEC);
	write_capture(fd, cursor, bits);
	lseek(fd, 0, SEEK_SET);
	struct error err;
	struct input *input = input_open_fd(fd, "fuzz", &err);
	struct trace *trace = load_trace_from(
		input,
		&(struct load_options){ .explains = true,
					.slower_than_ns = bits & 8 ? NS_PER_MS : 0 },
		&err);
	input_close(input);
	if (!trace)
		return 0;

	struct explanation *explanation = explain_trace(
		trace, &(struct explain_options){ .keep_idle = bits & 1, .waits = bits & 4 });
	uint64_t sum_ns = 0;
	vec_foreach (cause, &explanation->causes.ranked)
		sum_ns += (*cause)->ns;
	if (sum_ns != explanation->causes.total_ns)
		abort();
	vec_foreach (found, &explanation->requests.services)
		for (const struct band *band = found->bands; band < found->bands + BAND_COUNT;
		     band++)
			if (band->ns !=
			    (band->explanation ? band->explanation->causes.total_ns : 0))
				abort();
	CLEANUP(buf_deinit) struct buf out = { 0 };
	explanation_text_add(&out, explanation, false);
	explanation_json_add(&out, explanation);
	explanation_destroy(explanation);
	trace_destroy(trace);
	return 0;
}
