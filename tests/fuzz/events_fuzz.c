/* Any events in any order: nothing may loop or crash, and the views must hold the same time. */
#include "base/cursor.h"
#include "collapse/chains/chains.h"
#include "collapse/folded_writer.h"
#include "trace/events.h"

enum {
	TIDS = 16,
	STACKS = 4
};

static void define_stacks(struct events *events, uint32_t *stacks)
{
	static const char *const texts[STACKS] = { "lock", "read", "write", "sysvec_timer" };
	for (size_t i = 0; i < STACKS; i++) {
		uint32_t frame = events_frame(events, (struct frame){ texts[i], "", 0 });
		stacks[i] = events_stack(events, &frame, 1);
	}
}

static void feed_rare(struct events *events, uint64_t time_ns, unsigned what, unsigned tids)
{
	uint32_t thread = events_thread_of_tid(events, tids % TIDS);
	if (what == 0)
		events_lost(events, thread);
	else if (what == 1)
		events_lost_before(events, time_ns);
	else if (what == 2)
		events_move_tid(events, tids % TIDS, tids / TIDS);
	else if (what == 3)
		events_new_thread_of_tid(events, tids % TIDS);
	else if (what == 4)
		events_rename(events, thread, events_name(events, &"a1a2b"[tids / TIDS % 4], 2));
	else if (thread)
		events_set_role(events, thread, what % 3);
}

/* Four bytes an event: what, between whom, its details, and a step in time that may go back. */
static void feed(struct events *events, struct cursor cursor)
{
	uint32_t stacks[STACKS];
	define_stacks(events, stacks);
	for (uint64_t time_ns = 1000; cursor_left(&cursor) >= 4;) {
		unsigned what = cursor_uint(&cursor, 1), tids = cursor_uint(&cursor, 1);
		unsigned details = cursor_uint(&cursor, 1), step = cursor_uint(&cursor, 1);
		time_ns += step < 224 ? step % 8 : (uint64_t)step - 256;
		uint32_t first = events_thread_of_tid(events, tids % TIDS);
		uint32_t second = events_thread_of_tid(events, tids / TIDS);
		uint32_t stack = stacks[details % STACKS], flags = details / 32;
		if (what % 8 < 3)
			events_switch(events, &(struct event_switch){
						      time_ns, 0, flags, first, second,
						      "SSSDDRRX"[details / 4 % 8], stack, 0, 0 });
		else if (what % 8 < 6)
			events_wake(events,
				    &(struct event_wake){ time_ns, 0, flags,
							  what < 240 ? first : THREAD_UNKNOWN,
							  second, stack, CHAIN_END_NONE });
		else if (what % 8 == 6)
			events_sample(events, time_ns, first, stack);
		else
			feed_rare(events, time_ns, details % 8, tids);
	}
}

static uint64_t total_ns(const struct trace *trace, struct chain_options options)
{
	static FILE *sink;
	if (!sink && !(sink = fopen("/dev/null", "we")))
		abort();
	struct chains *chains = chains_build(trace, &options);
	uint64_t total = chains->total_ns;
	folded_write(sink, chains, 1);
	chains_destroy(chains);
	return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);
	unsigned bits = cursor_uint(&cursor, 1);
	struct events *events = events_create(bits & 1, "fuzz");
	feed(events, cursor);
	struct trace *trace = events_finish(events);

	struct filter filter = { .from_ns = bits & 2 ? 20 : 0, .to_ns = 90, .has_to = bits & 2 };
	struct chain_options options = { .view = VIEW_WALL,
					 .depth = bits / 32,
					 .tid = bits & 4,
					 .keep_repeats = bits & 8,
					 .budget_bytes = bits & 16 ? size : 0,
					 .unit_ns = 1,
					 .table_limit = size % 16,
					 .filter = &filter };
	if (total_ns(trace, options) !=
	    total_ns(trace, (struct chain_options){ .view = VIEW_OFFCPU, .filter = &filter }) +
		    total_ns(trace, (struct chain_options){ .view = VIEW_CPU, .filter = &filter }))
		abort();
	trace_destroy(trace);
	return 0;
}
