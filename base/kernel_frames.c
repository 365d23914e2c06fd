#include "base/kernel_frames.h"

#include <string.h>

#include "base/alloc.h"

struct rule {
	const char *pattern;
	int meaning;
};

static const struct rule roles[] = {
	{ "bpf_prog_*", KERNEL_FRAME_TRACER },
	{ "bpf_trace_run*", KERNEL_FRAME_TRACER },
	{ "__bpf_trace_*", KERNEL_FRAME_TRACER },
	{ "perf_trace_*", KERNEL_FRAME_TRACER },
	{ "__traceiter_*", KERNEL_FRAME_TRACER },
	{ "trace_event_raw_event_*", KERNEL_FRAME_TRACER },
	{ "asm_sysvec_*", KERNEL_FRAME_IRQ_ENTRY },
	{ "sysvec_*", KERNEL_FRAME_IRQ_ENTRY },
	{ "fred_sysvec_*", KERNEL_FRAME_IRQ_ENTRY },
	{ "asm_common_interrupt", KERNEL_FRAME_IRQ_ENTRY },
	{ "common_interrupt", KERNEL_FRAME_IRQ_ENTRY },
	{ "ret_from_intr", KERNEL_FRAME_IRQ_ENTRY },
	{ "apic_timer_interrupt", KERNEL_FRAME_IRQ_ENTRY },
	{ "el1h_64_irq", KERNEL_FRAME_IRQ_ENTRY },
	{ "el0t_64_irq", KERNEL_FRAME_IRQ_ENTRY },
	{ "irqentry_exit*", KERNEL_FRAME_OWN_WORK },
	{ "exit_to_user_mode*", KERNEL_FRAME_OWN_WORK },
	{ "do_notify_resume", KERNEL_FRAME_OWN_WORK },
	{ "arch_do_signal*", KERNEL_FRAME_OWN_WORK },
	{ "get_signal", KERNEL_FRAME_OWN_WORK },
	{ "task_work_run", KERNEL_FRAME_OWN_WORK },
	{ "call_timer_fn", KERNEL_FRAME_TIMER_FN },
	{ "sched_ttwu_pending", KERNEL_FRAME_DEFERRED },
};

static const struct rule devices[] = {
	{ "hrtimer_*", WAKE_BY_IRQ_TIMER },     { "__hrtimer_*", WAKE_BY_IRQ_TIMER },
	{ "call_timer_fn", WAKE_BY_IRQ_TIMER }, { "blk_*", WAKE_BY_IRQ_BLOCK },
	{ "bio_endio", WAKE_BY_IRQ_BLOCK },     { "net_rx_action", WAKE_BY_IRQ_NET },
};

bool frame_matches(const char *pattern, const char *name)
{
	for (; *pattern && *pattern == *name; pattern++)
		name++;
	return *pattern == '*' || (!*pattern && (!*name || *name == '.'));
}

/* The meaning of the first rule that matches, or 0. */
static int look_up(const struct rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (frame_matches(rules[i].pattern, name))
			return rules[i].meaning;
	return 0;
}

enum kernel_frame_role kernel_frame_role(const char *name)
{
	return look_up(roles, ARRAY_SIZE(roles), name);
}

static size_t find_role(const char *const *frames, size_t count, enum kernel_frame_role role)
{
	size_t i = 0;
	while (i < count && kernel_frame_role(frames[i]) != role)
		i++;
	return i;
}

enum wake_source wake_source_of(const char *const *frames, size_t count, bool by_idle_task,
				size_t *kept)
{
	*kept = count;
	if (find_role(frames, count, KERNEL_FRAME_DEFERRED) < count)
		return WAKE_BY_UNKNOWN;

	size_t entry = find_role(frames, count, KERNEL_FRAME_IRQ_ENTRY);
	size_t timer = find_role(frames, count, KERNEL_FRAME_TIMER_FN);
	if (entry < find_role(frames, count, KERNEL_FRAME_OWN_WORK)) {
		while (entry < count && kernel_frame_role(frames[entry]) == KERNEL_FRAME_IRQ_ENTRY)
			entry++;
		*kept = entry;
	} else if (!by_idle_task) {
		if (timer == count)
			return WAKE_BY_THREAD;
		*kept = timer + 1;
	}

	for (size_t i = 0; i < *kept; i++) {
		int device = look_up(devices, ARRAY_SIZE(devices), frames[i]);
		if (device)
			return device;
	}
	return WAKE_BY_IRQ;
}

const char *wake_source_label(enum wake_source source)
{
	static const char *const labels[] = {
		[WAKE_BY_UNKNOWN] = "[waker unknown]",
		[WAKE_BY_IRQ_TIMER] = "[irq:timer]",
		[WAKE_BY_IRQ_BLOCK] = "[irq:block]",
		[WAKE_BY_IRQ_NET] = "[irq:net]",
		[WAKE_BY_IRQ] = "[irq]",
	};
	return labels[source];
}
