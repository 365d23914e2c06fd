/*
 * Parses the line of an event, in either of its layouts. The process and the flags may be missing.
 *
 *     NAME-TID (PID) [CPU] FLAGS SECONDS: EVENT: PAYLOAD
 *     NAME-TID CPUFLAGS MICROSECONDSus!: EVENT: PAYLOAD
 */
#pragma once

#include "base/slice.h"

enum ftrace_context {
	CONTEXT_UNKNOWN,
	CONTEXT_THREAD,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
};

struct ftrace_header {
	struct slice name, event, payload; /* the event is empty if the line names none */
	uint32_t tid, pid, cpu;            /* the pid may be 0 */
	enum ftrace_context context;
	uint64_t time_ns;
	bool counts_ticks; /* its clock is a counter, which has no unit */
};

bool ftrace_header_parse(struct slice line, struct ftrace_header *header);
