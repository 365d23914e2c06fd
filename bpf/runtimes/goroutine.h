/* What the probes on Go's scheduler share with the recorder. */
#pragma once

#include "bpf/record/record.h"

/* Each has a probe. They are as in capture/records.h. */
enum goroutine_step {
	GOROUTINE_RUNS,
	GOROUTINE_PARKS,
	GOROUTINE_IS_WOKEN,
	GOROUTINE_IS_BORN,
	GOROUTINE_ENDS,
	GOROUTINE_STEPS,
};

enum {
	GOROUTINE_DEPTH = 128
};

/* A probe's cookie has its step, and where a goroutine keeps its number. */
static inline __u64 goroutine_cookie(__u32 step, __u32 number_offset)
{
	return (__u64)number_offset << 32 | step;
}

/* head.number is the step, and head.flags may have RECORD_DID_IO. */
struct record_goroutine {
	struct record_head head;
	__u64 thread; /* the one that ran the scheduler's code */
	__u64 number;
	__u64 stack;  /* the key of that thread's stack, or 0 */
	__u64 object; /* the address of the runtime's lock on what it parks for, or 0 */
};

/* Says what a key stands for. head.number counts the addresses; all but the first are returns. */
struct record_goroutine_stack {
	struct record_head head;
	__u64 key;
	__u64 addresses[GOROUTINE_DEPTH];
};
