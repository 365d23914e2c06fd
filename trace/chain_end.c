#include "trace/chain_end.h"

#include <string.h>

#include "base/kernel_frames.h"

const struct chain_end_info chain_ends[CHAIN_END_COUNT] = {
	[CHAIN_END_NONE] = { .kind = "unknown", .gloss = "", .state = "" },
	[CHAIN_END_RUNNING] = { .label = "[running]",
				.family = CHAIN_FAMILY_CPU,
				.kind = "cpu",
				.gloss = "on CPU",
				.state = "running on a CPU" },
	[CHAIN_END_RUNNABLE] = { .label = "[runnable]",
				 .family = CHAIN_FAMILY_RUN_QUEUE,
				 .kind = "runqueue",
				 .gloss = "CPU queue",
				 .state = "ready to run but waiting for a CPU" },
	[CHAIN_END_WAKER_UNKNOWN] = { .label = "[waker unknown]",
				      .family = CHAIN_FAMILY_UNKNOWN,
				      .kind = "unknown",
				      .gloss = "",
				      .state = "waiting for an unknown waker",
				      .waker = "someone unknown" },
	[CHAIN_END_TIMER] = { .label = "[irq:timer]",
			      .family = CHAIN_FAMILY_INTERRUPT,
			      .kind = "timer",
			      .gloss = "timer",
			      .state = "waiting for a timeout",
			      .waker = "a timer",
			      .frames = { "hrtimer_*", "__hrtimer_*", "call_timer_fn" } },
	[CHAIN_END_DISK] = { .label = "[irq:block]",
			     .family = CHAIN_FAMILY_INTERRUPT,
			     .kind = "disk",
			     .gloss = "disk",
			     .state = "waiting for the disk",
			     .waker = "the disk",
			     .frames = { "blk_*", "bio_endio" } },
	[CHAIN_END_NETWORK] = { .label = "[irq:net]",
				.family = CHAIN_FAMILY_INTERRUPT,
				.kind = "network",
				.gloss = "network",
				.state = "waiting for the network",
				.waker = "the network",
				.frames = { "net_rx_action" } },
	[CHAIN_END_INTERRUPT] = { .label = "[irq]",
				  .family = CHAIN_FAMILY_INTERRUPT,
				  .kind = "interrupt",
				  .gloss = "interrupt",
				  .state = "waiting for an interrupt",
				  .waker = "an interrupt" },
	[CHAIN_END_NEVER_WOKEN] = { .label = "[never woken]",
				    .family = CHAIN_FAMILY_UNKNOWN,
				    .kind = "unknown",
				    .gloss = "",
				    .state = "still waiting at the end of the trace",
				    .waker = "no one yet" },
	[CHAIN_END_UNTRACED] = { .label = "[untraced]",
				 .family = CHAIN_FAMILY_UNKNOWN,
				 .kind = "unknown",
				 .gloss = "",
				 .state = "at something that was not traced" },
	[CHAIN_END_DEADLOCK] = { .family = CHAIN_FAMILY_UNKNOWN,
				 .kind = "unknown",
				 .gloss = "",
				 .state = "deadlocked" },
};

enum chain_end chain_end_of_label(const char *label)
{
	for (enum chain_end end = 0; label && end < CHAIN_END_COUNT; end++)
		if (chain_ends[end].label && strcmp(label, chain_ends[end].label) == 0)
			return end;
	return CHAIN_END_NONE;
}

enum chain_end chain_end_of_interrupt_frame(const char *function)
{
	for (enum chain_end end = 0; end < CHAIN_END_COUNT; end++)
		for (size_t i = 0; i < CHAIN_END_MAX_FRAMES && chain_ends[end].frames[i]; i++)
			if (frame_matches(chain_ends[end].frames[i], function))
				return end;
	return CHAIN_END_NONE;
}
