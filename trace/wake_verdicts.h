/* Judges each of a trace's wake stacks once, by trace/wake_stack.h, and remembers the answer. */
#pragma once

#include "base/kernel_frames.h"
#include "trace/chain_end.h"
#include "trace/stacks.h"

struct wake_verdict {
	uint32_t stack;     /* the part of the stack that belongs to the wake */
	enum chain_end end; /* CHAIN_END_NONE if the thread on that CPU is the waker */
	bool known;
};

/* Set `stacks`; the rest starts as zeroes. */
struct wake_verdicts {
	struct stacks *stacks;
	VEC(uint8_t) frame_roles;          /* enum kernel_frame_role, by frame */
	VEC(struct wake_verdict) by_stack; /* two for each: on a thread, and on the idle task */
};

void wake_verdicts_deinit(struct wake_verdicts *verdicts);

/* Must be told of each frame that is added to `stacks`. */
void wake_verdicts_add_frame(struct wake_verdicts *verdicts, uint32_t frame);

/* It may add the verdict's own, shorter stack to `stacks`. */
struct wake_verdict wake_verdicts_get(struct wake_verdicts *verdicts, uint32_t stack,
				      bool by_idle_task);
