/* Kernel features that a tool and `wakechain doctor` both ask about. Errors name the fix. */
#pragma once

#include "collectors/common/loader.h"

/* The tracepoints of interrupts going off and on, and of preemption. */
int feature_check_irq_tracepoints(struct loader *loader, struct error *err);
int feature_check_preempt_tracepoints(struct loader *loader, struct error *err);
/* That /proc/kallsyms shows addresses to this process. */
int feature_check_kernel_addresses(struct error *err);

/* The options that give those tracepoints in the kernel whose `uname -r` is `release`. */
const char *feature_preemptirq_options(const char *release, bool preemption);
