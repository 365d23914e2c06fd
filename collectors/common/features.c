#include "collectors/common/features.h"

#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/alloc.h"

#define VERSION(major, minor) ((major)*1000 + (minor))
/* Per-CPU symbols come first in some kernels, and have no address even when those are shown. */
#define KALLSYMS_LINES 4096

const char *feature_preemptirq_options(const char *release, bool preemption)
{
	char *dot;
	long major = strtol(release, &dot, 10);
	long version = VERSION(major, *dot ? strtol(dot + 1, NULL, 10) : 0);
	if (version < VERSION(4, 19))
		return "CONFIG_PREEMPTIRQ_EVENTS=y and CONFIG_DEBUG_PREEMPT=y, without CONFIG_PROVE_LOCKING";
	if (version < VERSION(5, 8))
		return preemption ? "CONFIG_PREEMPT=y and CONFIG_PREEMPTIRQ_EVENTS=y"
				  : "CONFIG_PREEMPTIRQ_EVENTS=y";
	return preemption
		       ? "CONFIG_PREEMPT_TRACER=y and CONFIG_PREEMPT=y or CONFIG_PREEMPT_DYNAMIC=y, which select CONFIG_TRACE_PREEMPT_TOGGLE and CONFIG_PREEMPTIRQ_TRACEPOINTS"
		       : "CONFIG_IRQSOFF_TRACER=y, which selects CONFIG_TRACE_IRQFLAGS and CONFIG_PREEMPTIRQ_TRACEPOINTS";
}

static int check_tracepoint(struct loader *loader, bool preemption, struct error *err)
{
	const char *name = preemption ? "preempt_disable" : "irq_disable";
	struct utsname system;
	if (loader_has_tracepoint(loader, name))
		return 0;
	uname(&system);
	return error_set(
		err, "Linux %s has no preemptirq:%s tracepoint; boot a kernel built with %s",
		system.release, name, feature_preemptirq_options(system.release, preemption));
}

int feature_check_irq_tracepoints(struct loader *loader, struct error *err)
{
	return check_tracepoint(loader, false, err);
}

int feature_check_preempt_tracepoints(struct loader *loader, struct error *err)
{
	return check_tracepoint(loader, true, err);
}

static bool shows_text_address(FILE *kallsyms)
{
	char line[1024], *rest;
	for (int i = 0; i < KALLSYMS_LINES && fgets(line, sizeof(line), kallsyms); i++)
		if (strtoull(line, &rest, 16) &&
		    (!strncmp(rest, " T ", 3) || !strncmp(rest, " t ", 3)))
			return true;
	return false;
}

int feature_check_kernel_addresses(struct error *err)
{
	FILE *kallsyms = fopen("/proc/kallsyms", "re");
	if (!kallsyms)
		return error_set(err,
				 "/proc/kallsyms is missing; boot a kernel with CONFIG_KALLSYMS=y");
	bool shown = shows_text_address(kallsyms);
	fclose(kallsyms);
	if (shown)
		return 0;
	return error_set(err, "kernel addresses are hidden; %s",
			 loader_has_capability(CAP_SYSLOG)
				 ? "run `sysctl kernel.kptr_restrict=1`"
				 : "run it with sudo, or add the capability CAP_SYSLOG");
}

enum task_storage_kind feature_task_storage(struct loader *loader)
{
	if (loader_has_function(loader, "bpf_map_kmalloc_nolock"))
		return loader_has_function(loader, "rt_spin_lock") ? TASK_STORAGE_MAY_FAIL
								   : TASK_STORAGE_ANYWHERE;
	return loader_has_function(loader, "bpf_mem_cache_alloc_flags") ? TASK_STORAGE_MAY_FAIL
									: TASK_STORAGE_NEEDS_LOCKS;
}
