#include "sources/refusals.h"

#include "base/alloc.h"
#include "base/slice.h"

#define GIVE_PERF_DATA "give the perf.data that it was made from, or the text of `perf script`"
#define GIVE_TRACE_TEXT                                                                                  \
	"record the events sched_switch and sched_waking, as with: trace-cmd record -T -e sched_switch " \
	"-e sched_waking COMMAND; trace-cmd report > trace.txt"

enum {
	HEAD_SIZE = 4 << 10
};

static const struct refusal {
	const char *start;    /* what the input starts with, or "" */
	const char *marks[2]; /* what its head has somewhere; the second may be NULL */
	const char *name, *advice;
} refusals[] = {
	{ "",
	  { "  task name  ", "  wait time  sch delay " },
	  "the table of `perf sched timehist`",
	  GIVE_PERF_DATA },
	{ "",
	  { "Runtime summary", "  parent   sched-in " },
	  "the summary of `perf sched timehist`",
	  GIVE_PERF_DATA },
	{ "",
	  { "|   Runtime ms  | Switches |" },
	  "the table of `perf sched latency`",
	  GIVE_PERF_DATA },
	{ "", { "*A0 ", " secs A0 => " }, "the table of `perf sched map`", GIVE_PERF_DATA },
	{ "#",
	  { "\n# Samples: ", "\n# Event count (approx.): " },
	  "the output of `perf report`",
	  GIVE_PERF_DATA },
	{ "",
	  { " Performance counter stats for " },
	  "the output of `perf stat`, which has no stacks",
	  "record them with: perf record -g COMMAND" },
	{ "\x17\x08\x44tracing",
	  { "" },
	  "a trace.dat of trace-cmd",
	  "read its text instead: trace-cmd report -i FILE > trace.txt" },
	{ "",
	  { "# tracer: function_graph" },
	  "the output of ftrace's function_graph tracer",
	  GIVE_TRACE_TEXT },
	{ "<!",
	  { "class=\"trace-data\"" },
	  "a page of systrace",
	  "take its text out: grep -E ': sched_' FILE > trace.txt" },
	{ "<!",
	  { "Android System Trace" },
	  "a page of systrace",
	  "take its text out: grep -E ': sched_' FILE > trace.txt" },
	{ "", { "TRACE:\nx\x9c" }, "the compressed output of atrace", "run atrace without -z" },
	{ "{",
	  { "\"traceEvents\"" },
	  "a trace in Chrome's JSON",
	  "give what it was made from; for a Perfetto trace: traceconv systrace TRACE trace.txt" },
	{ "",
	  { "execve(\"", "brk(NULL)" },
	  "the output of strace, which has no scheduler events",
	  "record with: wakechain run -- COMMAND" },
};

int refusals_check(struct input *input, struct error *err)
{
	const char *data;
	ssize_t size = input_peek(input, HEAD_SIZE, &data, err);
	if (size <= 0)
		return (int)size;
	struct slice head = slice_over(data, size);
	slice_take(&head, "\xef\xbb\xbf");
	for (const struct refusal *refusal = refusals; refusal < refusals + ARRAY_SIZE(refusals);
	     refusal++)
		if (slice_starts(head, refusal->start) && slice_find(head, refusal->marks[0]) &&
		    slice_find(head, refusal->marks[1] ?: ""))
			return error_set(err, "%s is %s; %s", input_name(input), refusal->name,
					 refusal->advice);
	return 0;
}
