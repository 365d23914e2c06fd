/* What the kernel frames of a wake say: was it an interrupt, or the thread's own work? */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A pattern is a prefix if it ends in '*', else a whole name, less a suffix such as ".isra.0". */
bool frame_matches(const char *pattern, const char *name);

enum kernel_frame_role {
	KERNEL_FRAME_PLAIN,
	KERNEL_FRAME_TRACER,    /* the tracer's own, dropped at the leaf end */
	KERNEL_FRAME_IRQ_ENTRY, /* where an interrupt came in */
	KERNEL_FRAME_OWN_WORK,  /* on the way back to user space: the thread's own again */
	KERNEL_FRAME_TIMER_FN,  /* call_timer_fn: a timer, whoever runs it */
	KERNEL_FRAME_DEFERRED,  /* sched_ttwu_pending: the waker is elsewhere */
};

enum kernel_frame_role kernel_frame_role(const char *name);

enum wake_source {
	WAKE_BY_THREAD,
	WAKE_BY_UNKNOWN,
	WAKE_BY_IRQ_TIMER,
	WAKE_BY_IRQ_BLOCK,
	WAKE_BY_IRQ_NET,
	WAKE_BY_IRQ,
};

/*
 * Judges a wake stack, given leaf first. Sets *kept to how many frames from the leaf belong to the
 * wake: those beyond are the interrupted bystander's.
 */
enum wake_source wake_source_of(const char *const *frames, size_t count, bool by_idle_task,
				size_t *kept);

/* "[irq:timer]" and so on, "[waker unknown]", or NULL for WAKE_BY_THREAD. */
const char *wake_source_label(enum wake_source source);
