/* What `perf script` prints for one event: a header line, and often a stack below it. */
#pragma once

#include "base/slice.h"

/* The command that messages advise for printing the text. */
#define PERF_SCRIPT_COMMAND "perf script --show-lost-events"

enum {
	PERF_NAME_LIMIT = 15, /* the kernel's limit on the length of a thread's name */
	PERF_NO_ID = -2, /* perf did not print the field; -1 is what it prints for a dying thread */
};

/* Past these the input is refused. */
#define PERF_LINE_LIMIT (1 << 20)
#define PERF_RECORD_LIMIT (32 << 20)
#define PERF_STACK_LIMIT 100000

enum perf_kind {
	PERF_OTHER,      /* an event that says only that its thread ran */
	PERF_CPU_SAMPLE, /* cpu-clock, task-clock or cycles */
	PERF_SWITCH,
	/* The kernel may report one wake as each of the next three, in this order. */
	PERF_WAKING,
	PERF_STAT_SLEEP, /* or sched_stat_blocked */
	PERF_WAKEUP,
	PERF_WAKEUP_NEW,
	PERF_EXEC,
	/* Perf's own records of a switch, and a sample that was taken at one. */
	PERF_SWITCH_OUT,
	PERF_SWITCH_IN,
	PERF_SWITCH_SAMPLE,
	PERF_OFF_CPU,   /* `period` nanoseconds were spent asleep in its stack; its time is not real
			 */
	PERF_LOST,      /* `period` events were lost */
	PERF_SIDE_BAND, /* not an event, but PERF_RECORD_COMM or the like */
	PERF_KIND_COUNT,
};

static inline bool perf_is_switch_record(enum perf_kind kind)
{
	return kind == PERF_SWITCH_OUT || kind == PERF_SWITCH_IN;
}

struct perf_task {
	struct slice name;
	int32_t tid;
};

/* A scheduler event's own fields. */
struct perf_payload {
	struct perf_task task; /* who left the CPU, was woken, or called exec */
	struct perf_task next; /* who got the CPU; for an exec, the id from before it */
	uint64_t delay_ns;     /* PERF_STAT_SLEEP */
	char state;            /* PERF_SWITCH and PERF_SWITCH_OUT: a ps letter */
	bool from_plugin;      /* printed by libtraceevent's plugin, and not as key=value */
};

/* Text that perf did not print is an empty slice. */
struct perf_record {
	enum perf_kind kind;
	bool has_time, has_payload;
	bool has_stack;    /* perf printed a call graph, if only an empty one */
	bool in_interrupt; /* ftrace's flags say so */
	int32_t pid, tid;  /* a lone id counts as the tid */
	int32_t cpu;       /* or PERF_NO_ID */
	uint32_t frame_count;
	const uint32_t *frames; /* leaf first; without a call graph, the sample's own address */
	uint64_t time_ns;
	uint64_t period; /* or 0 */
	struct slice comm, event;
	struct perf_payload payload;
};

/* One line of a stack. The parts are as perf printed them, except where this says otherwise. */
struct perf_frame {
	struct slice symbol; /* with no offset; empty for "[unknown]" */
	struct slice module; /* with no " (deleted)"; empty for "[unknown]" and "(inlined)" */
	/* These are empty unless the reader's struct frame_detail asks for them. */
	struct slice address, offset, source;
	bool kernel_address; /* its address is in the top half of the address space */
};

/* Frames with the same symbol and module are one frame, unless one of these tells them apart. */
struct frame_detail {
	bool addresses;         /* every frame's address and offset */
	bool unknown_addresses; /* the address of a frame that has no symbol */
	bool sources;           /* the source line that perf printed below a frame */
};
