/* Kernel features that more than one tool asks about. Errors name the fix. */
#pragma once

#include "collectors/common/loader.h"

/* The tracepoints of interrupts going off and on, and of preemption. */
int feature_check_irq_tracepoints(struct loader *loader, struct error *err);
int feature_check_preempt_tracepoints(struct loader *loader, struct error *err);
/* That /proc/kallsyms shows addresses to this process. */
int feature_check_kernel_addresses(struct error *err);

/* The options that give those tracepoints in the kernel whose `uname -r` is `release`. */
const char *feature_preemptirq_options(const char *release, bool preemption);

/* What happens if a BPF program makes a thread's storage while it holds the scheduler's locks. */
enum task_storage_kind {
	/* Before 6.4, the allocator may wake a thread, and so deadlock. */
	TASK_STORAGE_NEEDS_LOCKS,
	/* It is safe, but a reserve runs out, or a real-time kernel refuses. */
	TASK_STORAGE_MAY_FAIL,
	TASK_STORAGE_ANYWHERE,
};

enum task_storage_kind feature_task_storage(struct loader *loader);
